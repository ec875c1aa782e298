"""The package as users get it: installed outside the checkout, beside the dependencies that are already here."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from command_line import run

PROJECT = Path(__file__).parents[1]


def succeeds(*command, **options):
    outcome = run(*command, **options)
    assert outcome.status == 0, outcome.err
    return outcome


class Installation:
    """viewmatch in a folder of its own, with an empty home folder and an empty current one."""

    def __init__(self, root, requirement):
        self.site, self.home, self.work, self.launcher = root / "site", root / "home", root / "work", []
        self.home.mkdir()
        self.work.mkdir()
        quickly = ["--no-deps", "--no-index", "--no-build-isolation"]
        succeeds(sys.executable, "-m", "pip", "install", *quickly, "--target", self.site, requirement)

    def run(self, *command):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
        environment = inherited | {"PYTHONPATH": str(self.site), "HOME": str(self.home)}
        return run(*self.launcher, *command, cwd=self.work, env=environment)

    def viewmatch(self, *arguments):
        return self.run(self.site / "bin" / "viewmatch", *arguments)

    def make_read_only(self):
        succeeds("chmod", "-R", "a-w", self.site, self.home)
        if os.geteuid() == 0:  # Root writes anywhere, unless it gives up this capability.
            self.launcher = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    root = tmp_path_factory.mktemp("wheel")
    succeeds(sys.executable, "-m", "build", "--no-isolation", "--outdir", root, PROJECT)  # By way of the sdist.
    installation = Installation(root, next(root.glob("*.whl")))
    installation.make_read_only()
    yield installation
    succeeds("chmod", "-R", "u+w", root)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """From a commit of the files as they are now, so that one that .gitignore hides is missed here too."""
    root = tmp_path_factory.mktemp("git")
    repository = root / "repository"
    shutil.copytree(PROJECT / "src", repository / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(PROJECT / name, repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=All"]):
        succeeds(*git, *step)
    return Installation(root, f"git+{repository.as_uri()}")


@pytest.fixture(scope="module")
def first_runs(from_wheel, from_git):
    """Side by side, since each compiles every kernel that it uses."""
    commands = {from_wheel: "demo", from_git: "compile"}
    with ThreadPoolExecutor() as pool:
        return dict(zip(commands, pool.map(Installation.viewmatch, commands, commands.values()), strict=True))


@pytest.mark.parametrize("origin", ["from_wheel", "from_git"])
def test_the_type_marker_and_the_web_page_are_installed(request, origin):
    installation = request.getfixturevalue(origin)
    imported = installation.run(sys.executable, "-c", "import viewmatch; print(viewmatch.__path__[0])")
    package = Path(imported.out.strip())
    assert package == installation.site / "viewmatch"
    assert (package / "py.typed").is_file()
    shipped, written = (
        {path.name for path in (root / "web/static").iterdir()} for root in (package, PROJECT / "src/viewmatch")
    )
    assert "index.html" in shipped
    assert shipped == written


def test_the_demo_runs_where_no_cache_can_be_written(from_wheel, first_runs):
    for folder in (from_wheel.site / "viewmatch", from_wheel.home):
        assert "Permission denied" in from_wheel.run("env", "LC_ALL=C", "touch", folder / "probe").err
    demo = first_runs[from_wheel]
    assert demo.status == 0, demo.err
    assert demo.err.count("Compiling") == 1
    assert "NUMBA_CACHE_DIR" in demo.err
    assert list(from_wheel.work.rglob("*.gallery"))


def test_after_the_command_compile_nothing_waits_for_the_compiler(from_git, first_runs):
    first, second = first_runs[from_git], from_git.viewmatch("demo")
    assert (first.status, second.status) == (0, 0), first.err + second.err
    assert (first.err.count("Compiling"), second.err) == (1, "")
    assert "NUMBA_CACHE_DIR" not in first.err
