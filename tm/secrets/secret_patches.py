"""Keep secret files out of a patch that goes to someone else."""

import re

from tm.secrets.classifier import Classifier


def is_of_secret(classifier: Classifier, path: str, patch: str) -> bool:
    return classifier.looks_secret(path, re.sub(r"(?m)^[ +-]", "", patch).encode(errors="replace"))


def without_secret_files(classifier: Classifier, patch: str) -> str:
    def shown(section: str) -> str:
        header = section.partition("\n")[0]
        # With no renames, a header is `diff --git a/PATH b/PATH`, perhaps with quotes.
        both = header.removeprefix("diff --git ")
        hidden = is_of_secret(classifier, both[: len(both) // 2].strip('"').removeprefix("a/"), section)
        return f"{header}\n(a secret file: not shown)\n" if hidden else section

    return "".join(map(shown, re.split(r"(?m)^(?=diff --git )", patch)))
