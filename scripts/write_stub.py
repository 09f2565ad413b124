"""Write recsys/api.pyi, in which editors and type checkers find every argument of recsys.api."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

from recsys import api

STUB = Path(api.__file__).with_suffix(".pyi")
HEADER = "# Written by scripts/write_stub.py from the settings classes; do not edit.\n"


def spelt_out(function: ast.FunctionDef) -> ast.FunctionDef:
    arguments = function.args
    known = {one.arg for one in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)}
    for name, parameter in inspect.signature(getattr(api, function.name)).parameters.items():
        if name not in known:
            default = parameter.default
            plain = isinstance(default, str | int | float)
            arguments.kwonlyargs.append(ast.arg(name, ast.Name(parameter.annotation.__name__)))
            arguments.kw_defaults.append(ast.Constant(default if plain or default is None else ...))
    arguments.kwarg, function.decorator_list = None, []
    function.body = [ast.Expr(ast.Constant(...))]
    return function


def stub() -> str:
    body = []
    for node in ast.parse(Path(api.__file__).read_text("utf-8")).body:
        if isinstance(node, ast.FunctionDef):
            body.append(spelt_out(node))
        elif isinstance(node, ast.If | ast.ImportFrom):
            body += getattr(node, "body", [node])
    text = HEADER + ast.unparse(ast.Module(body, []))
    for step in (
        ["check", "--fix-only", "--select", "F401,I,PYI044", "--unsafe-fixes"],
        ["format"],
    ):
        command = [sys.executable, "-m", "ruff", *step, "--quiet", "--stdin-filename", str(STUB)]
        text = subprocess.check_output(command, input=text, encoding="utf-8")
    return text


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
