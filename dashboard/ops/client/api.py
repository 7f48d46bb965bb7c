"""Requests to /api/v1/, with each failure told in one line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import requests

from dashboard.ops.client.output import printable
from dashboard.ops.processes import CommandError

Json = dict[str, Any]

PAGE = 500  # the most that the API gives
TIMEOUT_SECONDS = (10, 120)  # to connect, and to answer


class NotSignedIn(CommandError):
    pass


class BadValue(CommandError):
    pass


class NotTheApi(CommandError):
    pass


class Api:
    def __init__(self, site: str, token: str, ca_file: str | None = None) -> None:
        if ca_file and not Path(ca_file).is_file():
            raise CommandError(f"--ca-file must name a file, and {ca_file} is none.")
        self.site, self.url = site, f"{site}/api/v1"
        self._token, self._verify = token, ca_file or True
        self._http = requests.Session()

    def get(self, route: str, query: Mapping[str, Any], expected: str) -> Json:
        """The answer, which must have the key `expected`."""
        response = self._send("GET", f"{self.url}/{route}", query)
        try:
            body = response.json()
        except ValueError:
            body = None
        status = response.status_code
        if isinstance(body, dict) and status == 200 and expected in body:
            return body
        if isinstance(body, dict) and status >= 400 and "detail" in body:
            refusal = {401: NotSignedIn, 422: BadValue}.get(status, CommandError)
            raise refusal(printable(f"{body['detail']} (status {status})"))
        where = response.headers.get("Location", "").partition("?")[0]
        answer = f"redirects to {where}" if where else f"answered with status {status}"
        raise NotTheApi(
            printable(f"{self.url}/{route} {answer}, which is not an answer of Porthole's API. ")
            + "Check the address, and that any proxy passes bearer tokens on."
        )

    def rows(
        self, route: str, query: Json, limit: int | None, identity: tuple[str, ...]
    ) -> tuple[Json, bool]:
        """All pages of a list joined, and whether the list stayed the same while they were read.

        Rows that agree in the fields of `identity` are one row, which a newer one pushed on.
        """

        def page(offset: int, after: str | None = None) -> Json:
            size = PAGE if limit is None else min(PAGE, limit - offset)
            place: Json = {"after": after} if after else {"offset": offset}
            return self.get(route, query | {"limit": size} | place, "items")

        first = last = page(0)
        # Usage is summed up to now. Later pages must have the same period, to have the same order.
        query = query | {name: first[name] for name in ("since", "until") if first.get(name)}
        items, steady = list(first["items"]), True
        caveats = list(first.get("caveats", ()))
        by_place = bool(first.get("next"))  # which loses no row, however the list changes
        while len(items) != limit and (
            last["next"] if by_place else last["items"] and len(items) < last["count"]
        ):
            last = page(len(items), last.get("next"))
            items += last["items"]
            steady &= by_place or last["count"] == first["count"]
            known = {caveat["code"] for caveat in caveats}
            caveats += [one for one in last.get("caveats", ()) if one["code"] not in known]
        unique = {tuple(str(item.get(name)) for name in identity): item for item in items}
        joined = first | {"items": list(unique.values()), "caveats": caveats}
        if by_place and not last["next"]:
            joined["count"] = len(unique)
        joined |= {"next": last["next"]} if by_place else {}
        return joined, steady and len(unique) == len(items)

    def sign_out(self) -> None:
        if (status := self._send("POST", f"{self.site}/sign-out/terminal/", {}).status_code) != 204:
            raise CommandError(f"{self.site} answered the sign-out with status {status}.")

    def _send(self, method: str, url: str, query: Mapping[str, Any]) -> requests.Response:
        try:
            return self._http.request(
                method,
                url,
                params=query,
                auth=self._authorize,  # a plain header would lose to ~/.netrc
                verify=self._verify,
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,
            )
        except requests.exceptions.SSLError as error:
            hint = "If its CA is a private one, give --ca-file."
            if "CERTIFICATE" not in str(error):
                hint = "Check the port, and whether the address should begin with http://."
            raise CommandError(f"TLS to {self.url} failed. {hint}") from error
        except requests.Timeout as error:
            raise CommandError(f"{self.url} did not answer in time.") from error
        except OSError as error:
            raise CommandError(f"Cannot connect to {self.url}.") from error
        except UnicodeError as error:
            raise CommandError("The address or a filter is not valid text.") from error

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request
