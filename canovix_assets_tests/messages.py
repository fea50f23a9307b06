"""Every problem's and phrase's template in the package. Run it to print those that lack their Romanian."""

import ast
import importlib
import re
from pathlib import Path

import canovix_assets
from canovix_assets.languages import ROMANIAN, translations
from canovix_assets.problems import ProblemKind

PACKAGE = Path(canovix_assets.__file__).parent


def templates():
    found = []
    for path in sorted(PACKAGE.rglob("*.py")):
        source = path.read_text("utf-8")
        if "phrase(" in source:
            calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
            first_arguments = [call.args[0] for call in calls if getattr(call.func, "id", None) == "phrase"]
            found += [argument.value for argument in first_arguments if isinstance(argument, ast.Constant)]
        if "ProblemKind(" in source:
            module = importlib.import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
            for kind in vars(module).values():
                if isinstance(kind, ProblemKind):
                    found += filter(None, (kind.template, kind.public))
    # A template of nothing but fields, such as "{place}: {problem}", has no words to translate.
    return [template for template in dict.fromkeys(found) if re.search("[a-z]", re.sub("{[^|}]*}", "", template))]


def untranslated():
    # A catalogue answers a message that it lacks with the very same object.
    return [template for template in templates() if translations(ROMANIAN).gettext(template) is template]


if __name__ == "__main__":
    print(*untranslated(), sep="\n")
