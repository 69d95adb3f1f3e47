# A fork's pull request gets no token that can write. So the comment is posted from here, where
# none of the pull request's code runs and its review is only ever text.
name: Comment

on:
  workflow_run:
    workflows: [Review]
    types: [completed]

permissions: {}

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      actions: read
      pull-requests: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      RUN: ${{ github.event.workflow_run.id }}
      LOG: ${{ github.event.workflow_run.html_url }}
      COMMIT: ${{ github.event.workflow_run.head_sha }}
    steps:
      - name: Post or update the one comment
        shell: bash
        run: |
          gh run download "$RUN" --name review || true  # there is none if the set-up failed
          test -s review.md || echo "The review failed. [Its log]($LOG) says why." > review.md
          { echo '<!-- classline -->'; head --bytes=60000 review.md; } > comment.md
          gh api --paginate "repos/$GH_REPO/pulls" \
            --jq '.[] | select(.head.sha == env.COMMIT) | .number' |
          while read -r number; do
            earlier=$(gh api --paginate "repos/$GH_REPO/issues/$number/comments" --jq '.[]
              | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- classline -->")))
              | .id' | tail -n 1)
            if [[ -n $earlier ]]; then
              gh api --method PATCH "repos/$GH_REPO/issues/comments/$earlier" --field body=@comment.md
            else
              gh api "repos/$GH_REPO/issues/$number/comments" --field body=@comment.md
            fi
          done
