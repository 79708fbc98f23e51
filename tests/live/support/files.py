"""What a folder holds."""


def files_in(folder):
    """The content of each file, by its path within the folder."""
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
