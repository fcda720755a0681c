"""Check an example that can't run in a test against the real option parser or signature."""

import argparse
import ast
import inspect
import runpy
import sys
from contextlib import suppress
from dataclasses import fields, is_dataclass
from unittest.mock import patch

import click

import gistmill
from gistmill.config.generation import GenerationOptions
from gistmill.inference.pipeline_arguments import PipelineArguments
from gistmill.training.request import TrainingOptions


class _ArgumentsParsedError(Exception):
    """Stops a script after its `argparse` parser accepts the arguments."""


def check_click_arguments(command, arguments, parent=None):
    """Parse `arguments` as `command` and its subcommands do, and invoke none of them."""
    if not isinstance(command, click.Group):
        return command.make_context(command.name, list(arguments), parent)
    context = click.Context(command, parent, **command.context_settings)
    remaining = click.Command.parse_args(command, context, list(arguments))
    _, subcommand, remaining = command.resolve_command(context, remaining)
    return check_click_arguments(subcommand, remaining, context)


def check_script_arguments(path, arguments):
    """Parse `arguments` as the `main` of the script at `path` does."""
    parse_args = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser):
        parse_args(parser, arguments)
        raise _ArgumentsParsedError

    with patch.object(sys, "path", [str(path.parent), *sys.path]):
        main = runpy.run_path(str(path))["main"]
    if isinstance(main, click.Command):
        check_click_arguments(main, arguments)
        return
    with (
        patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop),
        suppress(_ArgumentsParsedError),
    ):
        main()


def _list_option_names(function):
    """Return the keywords that the `**options` of one of gistmill's functions takes."""
    if function is gistmill.pipeline:
        return set(PipelineArguments.__struct_fields__)
    if function.__name__.startswith("summarize"):
        return {"format", "progress", *(field.name for field in fields(GenerationOptions))}
    values = [TrainingOptions, *vars(inspect.getmodule(function)).values()]
    classes = [value for value in values if is_dataclass(value) and isinstance(value, type)]
    names = {field.name for c in classes if c.__name__.endswith("Options") for field in fields(c)}
    return names | set(inspect.signature(gistmill.train).parameters)


def _resolve_name(node, namespace):
    """Return the value of a dotted name, or None if it depends on the result of a call."""
    match node:
        case ast.Name(name):
            return namespace.get(name)
        case ast.Attribute(value, name) if (owner := _resolve_name(value, namespace)) is not None:
            return getattr(owner, name)
    return None


def check_python_calls(code, namespace):
    """Run the imports of `code`, and bind the arguments of each call to its real signature."""
    tree, namespace, call_count = ast.parse(code), dict(namespace), 0
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    exec(compile(ast.Module(imports, []), "<imports>", "exec"), namespace)
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and (function := _resolve_name(call.func, namespace)):
            signature, call_count = inspect.signature(function), call_count + 1
            keywords = {keyword.arg: keyword.value for keyword in call.keywords}
            signature.bind(*call.args, **keywords)
            options = keywords.keys() - signature.parameters.keys()
            if options and function.__module__.startswith("gistmill."):
                unknown = options - _list_option_names(function)
                assert not unknown, f"{function.__name__} has no option {unknown}"
    assert call_count
