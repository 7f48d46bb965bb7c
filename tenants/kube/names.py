"""The forms that Kubernetes allows for names."""

import re

DNS_NAME = r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?"
LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)  # unless it is empty
QUALIFIED_NAME = re.compile(f"({DNS_NAME}/)?{LABEL_VALUE.pattern}", re.ASCII)
