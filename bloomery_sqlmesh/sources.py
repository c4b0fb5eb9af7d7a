"""The tables that specs read, as SQLMesh's external models."""

from sqlmesh.core.model import ExternalModel, Model


class Source(ExternalModel):  # type: ignore[misc]
    """One that may gain or lose its list of columns, where SQLMesh's own would fail the plan."""

    @classmethod
    def of(cls, model: ExternalModel) -> "Source":
        source = model.copy()
        source.__class__ = cls
        assert isinstance(source, cls)
        return source

    def is_breaking_change(self, previous: Model) -> bool | None:
        if previous.kind.is_external and not (self.columns_to_types and previous.columns_to_types):
            return False
        return super().is_breaking_change(previous)
