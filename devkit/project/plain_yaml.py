"""Parses YAML with every scalar as a string: `on`, `010` and `1.10` are values of variables here."""

from collections.abc import Hashable
from typing import Any

import yaml

from devkit.project import schema


class _StringLoader(yaml.SafeLoader):
    yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_yaml(content: str, file: str) -> object:
    try:
        return yaml.load(content, _StringLoader)
    except yaml.MarkedYAMLError as error:
        # Its own message quotes the line, which may hold a secret.
        schema.raise_config_error(
            file, f"line {error.problem_mark.line + 1}" if error.problem_mark else "", str(error.problem)
        )
    except yaml.YAMLError, ValueError:
        schema.raise_config_error(file, "", "is not valid YAML")
