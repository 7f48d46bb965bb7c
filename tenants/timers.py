"""How long things wait and last, in seconds."""

# Followers. The API server takes a watch's length in whole seconds.
WATCH_SECONDS = 10
WATCH_GRACE_SECONDS = 3
CALL_SECONDS = 5
PAGE_SECONDS = 60
ABSENT_SECONDS = 5  # between looks for a resource that is not installed
FIRST_BACKOFF_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 8
# The longest Retry-After that is obeyed. Pages are then current again within 30 s.
LONGEST_RETRY_AFTER = 15
SHIFT_SECONDS = 60  # one follow task, which then queues the next
# These two must outlast a watch with its grace and one call, or healthy followers would lapse.
LEASE_SECONDS = 20
CURRENT_SECONDS = 30  # must also stay well under LIFETIME
# A list that comes this long after the watch was last confirmed leaves a gap.
BLIND_SECONDS = 30

# Access decisions. LIFETIME is under the promised 60 s, since a page takes time to reach a screen.
LIFETIME = 50
BACKED_LIFETIME = 300  # while the watched bindings explain the decision
AUTHORIZERS_SECONDS = 60  # between looks for a webhook authorizer
SHORT_LIFETIME = 1  # while the authorizer and the watch disagree
RENEW_WITHIN_SECONDS = 15  # a decision is renewed this long before it lapses
RENEWAL_SECONDS = 15  # one round of everyone's renewals
ACTIVE_SECONDS = 90  # renewals go on this long after a person's request
NOTED_EVERY_SECONDS = 15  # the time of that request is rounded down to this
# For all of one request's calls together, so that a 503 comes within 10 s. The request's own work
# between them does not count.
DEADLINE_SECONDS = 6
# Many or queued reviews may take this long while they keep being answered. Proxies allow 30 s.
WIDE_DEADLINE_SECONDS = 25
# A page of several clusters leaves one out once no review has come back promptly for this long.
PATIENCE_SECONDS = 2
PROMPT_SECONDS = 0.5

# Work that people ask for.
REFRESH_SECONDS = 120
QUEUED_SECONDS = 30  # a refresh that no worker takes is dropped
OUTCOME_SECONDS = 15  # pages show how a refresh ended
SWEEP_EVERY_SECONDS = 600
SWEEP_PAUSE_SECONDS = 0.2

# Periodic tasks.
RESTART_EVERY_SECONDS = 2
RENEW_EVERY_SECONDS = 5
REATTRIBUTE_EVERY_SECONDS = 3
AUDIT_EVERY_SECONDS = 2
