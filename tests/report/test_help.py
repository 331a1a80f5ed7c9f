import re
import shlex
import subprocess


def commands(cli, *above):
    yield above, (text := cli(*above, "--help").stdout)
    listed = text.partition("Commands:\n")[2].partition("\n\n")[0]
    for name in set(re.findall(r"^  (\w+)", listed, re.MULTILINE)) - {"help"}:
        yield from commands(cli, *above, name)


def test_every_help_has_examples_whose_flags_exist(cli):
    found = dict(commands(cli))
    assert {("report",), ("optimize", "try")} < set(found)
    for command, text in found.items():
        examples = re.findall(r"inferprof ([^)>\n]*)", re.split(r"\nExamples?:\n", text)[1])
        assert any(example.startswith(" ".join(command)) for example in examples), command
        for example in examples:
            cli(*shlex.split(example.partition(" -- ")[0]), "--help")


def test_completions(cli):
    script = cli("completions", "bash").stdout
    ask = "COMP_WORDS=(inferprof report --ht) COMP_CWORD=2; _inferprof inferprof --ht report; "
    ask += 'echo "${COMPREPLY[@]}"'
    assert subprocess.run(["bash"], input=script + ask, capture_output=True, text=True).stdout == "--html\n"
    assert all("steady-state-skip" in cli("completions", shell).stdout for shell in ("zsh", "fish"))
