"""A permission prompt's project, branch and reason, and which prompts are alike."""

import os
import shutil
import subprocess

import pytest

from htmux.agents import load_agent
from tests.agents.payloads import request
from tests.support.tmux import need


def git(folder, *arguments):
    person = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", folder, *person, *arguments]
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    need(shutil.which("git"), "git")
    root = tmp_path_factory.mktemp("repositories")
    for name in ("shop", "elsewhere/shop"):
        git(root, "init", "-b", "main", name)
        git(root / name, "commit", "--allow-empty", "-m", "First")
    git(root / "shop", "worktree", "add", "-b", "fix/cart", "../cart")
    git(root / "shop", "worktree", "add", "--detach", "../old")
    for name in ("shop/src", "cart/src", "plain/a", "plain/b"):
        (root / name).mkdir(parents=True)
    (root / "link").symlink_to("shop")
    return root


def question(folder, tool="Bash", agent="claude", **given):
    return load_agent(agent).question(request(tool, {"command": "make", **given}, cwd=str(folder)))


def key(*arguments, **given):
    return question(*arguments, **given)["alike_key"]


def test_it_names_the_project_the_branch_and_the_reason(root):
    commit = git(root / "old", "rev-parse", "HEAD")[:7]
    for folder, names in {
        "shop/src": ("shop", "main"),
        "cart/src": ("shop", "fix/cart"),
        "old": ("shop", commit),
        "plain/a": ("a", None),
    }.items():
        asked = question(root / folder, description="To build it")
        assert (asked["project"], asked.get("branch")) == names
        assert (asked["reason"], asked["body"]) == ("To build it", "make")


def test_worktrees_and_stated_reasons_make_no_difference(root):
    assert key(root / "shop/src") == key(root / "cart/src", description="A", justification="B")
    assert key(root / "shop") == key(root / "link")


def test_anything_else_does(root):
    shop = root / "shop"
    keys = [
        *(key(root / it) for it in ("shop", "shop/src", "elsewhere/shop", "plain/a", "plain/b")),
        key(shop, command="make "),
        key(shop, dangerouslyDisableSandbox=True),
        key(shop, "Other"),
        *(key(shop, "mcp__issues__create", description=text) for text in "AB"),
        *(key(shop, "Bash", "codex", description=f"network-access {host}") for host in "ab"),
    ]
    assert len(set(keys)) == len(keys)
