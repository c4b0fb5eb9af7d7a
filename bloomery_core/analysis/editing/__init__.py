"""What an editor asks of a project: what a word means, what fits here, and how to mend an error."""
