from recsys.io.staging import PARTIAL, commit


def test_a_commit_replaces_retires_and_leaves_the_rest(tmp_path):
    for name in ("replaced", "retired", "kept"):
        (tmp_path / name).write_text("old")
    (tmp_path / PARTIAL).mkdir()
    (tmp_path / PARTIAL / "replaced").write_text("new")
    commit(tmp_path, retire=["replaced", "retired"])
    found = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert found == {"replaced": "new", "kept": "old"}
