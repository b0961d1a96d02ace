"""How long a service asks to be left alone, from the error of any usual HTTP client."""

import time
from email.utils import mktime_tz, parsedate_tz

BUSY = (429, 503, 529)


def seconds_asked(error: Exception) -> float | None:
    """0 if it is busy and names no time, and None if waiting would not help."""
    holders = error, getattr(error, "response", None)
    statuses = [
        getattr(each, name, None) for each in holders for name in ("status_code", "status", "code")
    ]
    if not any(status in BUSY for status in statuses):
        return None
    headers = next(filter(None, (getattr(each, "headers", None) for each in holders)), None) or {}
    after = str(headers.get("Retry-After") or headers.get("retry-after"))
    try:
        date = parsedate_tz(after)
        return max(0.0, mktime_tz(date) - time.time() if date else float(after))
    except (ValueError, OverflowError):
        return 0.0
