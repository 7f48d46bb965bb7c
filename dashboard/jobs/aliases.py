"""The file that gives people's other names."""

from collections import Counter

import yaml

from tenants.env import Env


def read_aliases(env: Env, name: str) -> dict[str, tuple[str, ...]]:
    if not (path := env.file(name)):
        return {}
    try:
        # The base loader keeps a numeric subject such as 00123 as text.
        loader = yaml.BaseLoader(path.read_bytes())
        if (document := loader.get_single_node()) is None:
            return {}
        content = loader.construct_document(document)
    except yaml.YAMLError as error:
        env.refuse(name, f"is not valid YAML: {' '.join(str(error).split())}")
    if not isinstance(content, dict):
        env.refuse(name, "must map each username to a list of that person's other names.")
    # YAML would silently keep only the last entry.
    for username, entries in Counter(key.value for key, _ in document.value).items():
        if entries > 1:
            env.refuse(name, f"lists {username!r} twice. Give all the names in one list.")
    aliases, owners = {}, {username: username for username in content}
    for username, listed in content.items():
        names = listed if isinstance(listed, list) else [listed]
        if not username or not all(isinstance(alias, str) and alias for alias in names):
            env.refuse(name, f"must give {username!r} a name or a list of names.")
        for alias in names:
            if owners.setdefault(alias, username) != username:
                env.refuse(name, f"gives {alias!r} to both {owners[alias]!r} and {username!r}.")
        aliases[username] = tuple(names)
    return aliases
