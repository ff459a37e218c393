#!/bin/sh
# Gives the answers that an agent might give for this example's tests. It knows no others.
cat >/dev/null

# The cart's arguments, the total that they should give, and a bug: old text, new text, its effect.
answer() {
  cat <<END
{"status": "passed", "command": "test \"\$(sh src/cart.sh $1)\" = $2",
 "mutations": [{"file": "src/cart.sh", "old": "$3", "new": "$4", "breaks": "$5"}]}
END
}

case $NVST_TEST_ID in
  TC-1) answer '40 30' 70 'total=$((total + item))' 'total=$item' 'Only the last price counts' ;;
  TC-2) answer 50 50 '-lt 50' '-le 50' 'A cart of exactly $50 pays for shipping' ;;
  TC-3) answer '60 SAVE5 SAVE5' 55 'discount=5 ;;' 'discount=$((discount + 5)) ;;' 'A coupon applies twice' ;;
  TC-4) answer 10 14 'shipping=4' 'shipping=0' 'Small carts ship for free' ;;
  *) echo '{"status": "blocked", "command": null, "notes": "The demo agent knows only TC-1 to TC-4."}' ;;
esac
