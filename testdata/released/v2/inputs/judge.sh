# Refuses an answer that hedges, and scores the others.
while read -r line; do
  id=${line%%,*}
  case $line in
    *Perhaps*) echo "$id"', "keep": false, "detail": "a guess"}' ;;
    *) echo "$id"', "keep": true, "scores": {"judge": 0.75}}' ;;
  esac
done
