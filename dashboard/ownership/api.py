from ninja import Router

from dashboard.ownership.pages import namespaces, profiles

router = Router()
for page in (namespaces, profiles):
    router.add_router("", page.router)
