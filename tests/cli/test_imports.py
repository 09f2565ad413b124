import subprocess
import sys


def test_the_analyses_start_without_the_heavy_libraries():
    commands = ("breadth", "diagnose", "density", "drift", "confidence")
    code = "import sys" + "".join(f", recsys.cli.commands.{name}" for name in commands)
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules)"])
    assert not {"optuna", "implicit", "faiss", "distributed", "torch"} & {*loaded.decode().split()}
