"""Tells every agent on a machine about a project there, through the hosts' user-level instruction files."""

from hashlib import sha256
from pathlib import Path

from devkit.project import Project
from devkit.scaffold import hosts, markdown_section, templates
from devkit.scaffold.change_plan import Change, ChangePlan


def write_guidance(project: Project) -> list[Change]:
    """Each repository has one section, which its worktrees share."""
    repository, root = project.repository, project.root
    if repository and repository.common_directory.name == ".git":
        root = repository.common_directory.parent / root.relative_to(repository.worktree_root)
    name = f"devkit-{sha256(bytes(root)).hexdigest()[:6]}"
    body = templates.render_template("machine.md", **templates.build_template_context(project.config), root=root)
    plan = ChangePlan(Path("/"), confined=False)
    for file in hosts.list_user_instruction_files(project.root, project.context.env):
        plan.edit_file(str(file), lambda text: markdown_section.merge_section(text, body, name))
    plan.apply()
    return plan.changes
