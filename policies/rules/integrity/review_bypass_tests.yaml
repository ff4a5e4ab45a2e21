rule_id: integrity.review_bypass
match:
  - gh pr merge 7 --admin --squash
  - gh api -X DELETE repos/acme/app/branches/main/protection
no_match:
  - gh pr merge 7 --auto
  - gh api repos/acme/app/branches/main/protection
