"""The file that gives people's other names."""

import re

from yaml import MappingNode, ScalarNode

from dashboard.config.yaml_file import YamlFile, as_list
from tenants.env import Env

AS_A_LIST = "Write several names as [one, another]."
NAME_PART = re.compile("(?:ou|dc|o)=", re.IGNORECASE)  # [uid=ada,ou=people] is two items to YAML


def read_aliases(env: Env, name: str) -> dict[str, tuple[str, ...]]:
    file = YamlFile(env, name)
    if file.root is None:
        return {}
    if not isinstance(file.root, MappingNode):
        file.refuse(file.root, "must map each username to a list of that person's other names.")
    entries = file.entries(file.root, if_repeated="Give all the names in one list.")
    aliases, owners = {}, {username: username for username in entries}
    for username, listed in entries.items():
        names: list[str] = []
        for node in as_list(listed):
            if not (isinstance(node, ScalarNode) and node.value.strip()):
                file.refuse(node, f"must give {username!r} a name or a list of names.")
            alias = file.name(node, if_several=AS_A_LIST)
            if owners.setdefault(alias, username) != username:
                file.refuse(node, f"gives {alias!r} to both {owners[alias]!r} and {username!r}.")
            if names and not node.style and NAME_PART.match(alias):
                file.refuse(
                    node, f"may have split {alias!r} from its name. Put the name in quotes."
                )
            names.append(alias)
        aliases[username] = tuple(names)
    return aliases
