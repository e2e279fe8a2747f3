"""Every page, outside the API's schema."""

from fastapi import APIRouter, Depends

from sweepd.api.auth import authenticate
from sweepd.web import assets, compare, dashboard, experiments, forms, labels, public

router = APIRouter(include_in_schema=False)
for open_to_all in (assets, public, dashboard):
    router.include_router(open_to_all.router)
for guarded in (experiments, compare, forms, labels):
    router.include_router(guarded.router, dependencies=[Depends(authenticate)])
