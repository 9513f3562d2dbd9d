"""Chooses the class that makes a project's targets."""

from ..project.layout import Kind, Project
from .environments import Environments
from .framework import FrameworkBuilder
from .interpreter import Interpreter
from .package import PackageBuilder
from .recipe import Builder
from .suite import SuiteBuilder


def environments_of(project: Project, python: Interpreter, command_id: str = "") -> Environments:
    return Environments(project.shared_state / "targets", python.path, python.version, command_id)


def builder_for(project: Project, python: Interpreter, command_id: str = "") -> Builder:
    environments = environments_of(project, python, command_id)
    match project.kind:
        case Kind.SUITE:
            return SuiteBuilder(environments)
        case Kind.PACKAGE:
            config_folder = project.state.parent
            tools = ["pytest"] if project.tests else []
            return PackageBuilder(
                environments, project.config, config_folder, project.matrix(python.version), tools
            )
        case Kind.FRAMEWORK:
            return FrameworkBuilder(environments, project.state / "suite")
