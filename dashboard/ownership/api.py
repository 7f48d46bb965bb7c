from ninja import Router

from dashboard.ownership.pages import changes, findings, namespaces, profiles, review

router = Router()
for page in (namespaces, profiles, findings, changes, review):
    router.add_router("", page.router)
