from ninja import Router

from dashboard.ownership.pages import findings, namespaces, profiles

router = Router()
for page in (namespaces, profiles, findings):
    router.add_router("", page.router)
