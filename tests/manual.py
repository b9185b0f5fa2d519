"""The manual's examples, for tests to run."""

import re

from helpers import ASSAY, TOP, sh, write_script


def blocks(page, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", (TOP / "docs" / page).read_text(), re.S)


def block(page, words, language="sh"):
    (found,) = [text for text in blocks(page, language) if words in text]
    return found


def follow(work, commands, run_flags="", under=()):
    """Runs them as a reader would, but `assay run` gets a short plan."""
    (work / "short.toml").write_text('seconds = 0.2\nprobes = ["cpu.flops"]\n')
    write_script(work / "bin/assay", f"""flags=
[[ $1 == run ]] && flags="{run_flags or f'--plan {work}/short.toml'}"
exec {ASSAY} "$@" $flags""")
    return sh(*under, "bash", "-eo", "pipefail", "-c", commands, cwd=work, env={"PATH": f"{work}/bin:/usr/sbin:/usr/bin:/bin"}).stdout
