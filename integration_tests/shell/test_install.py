"""An installed copy does the main job far from the checkout.

Each environment borrows the dependencies of this one, so the test downloads nothing.
"""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from integration_tests.harness import Project

CHECKOUT = Path(__file__).parents[2]
BUILDS = {"dbt": ["build"], "sqlmesh": ["plan", "--auto-apply", "--no-prompts"]}


def run(*argv, cwd=None):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    """Built from the source archive, so a file that either one lacks is noticed."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository with the files as they are now, committed or not."""
    listed = run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    )
    for name in (name for name in listed.split("\0") if (CHECKOUT / name).is_file()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for args in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", *args, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize(("source", "host"), [(wheel, "dbt"), (git_url, "sqlmesh")])
def test_an_installed_copy_builds_the_shop(tmp_path, source, host):
    env, shop = tmp_path / "env", tmp_path / "shop"
    venv.create(env)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": env}))
    # The editable install is a .pth file too, and those count only in the environment's own folder.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = env / "bin" / "python"
    flags = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *flags, source(tmp_path / "source"), cwd=tmp_path)
    home = run(python, "-c", "import bloomery_core; print(bloomery_core.__file__)", cwd=tmp_path)
    assert home.startswith(str(site))

    run(env / "bin" / "bloomery", "init", shop, "--host", host, cwd=tmp_path)
    run(python, Path(sys.executable).with_name(host), *BUILDS[host], cwd=shop)
    assert Project(shop, host).sql("select count(*) from gold.mart_orders") == [(14,)]
    assert (shop / ".github" / "workflows" / "bloomery.yml").exists()
    run(env / "bin" / "bloomery", "docs", cwd=shop)
