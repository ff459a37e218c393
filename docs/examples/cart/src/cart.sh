#!/bin/sh
# Prints what a cart costs. Each argument is a price in whole dollars, or the coupon SAVE5.
total=0
discount=0
for item in "$@"; do
  case $item in
    SAVE5) discount=5 ;;
    *) total=$((total + item)) ;;
  esac
done
if [ "$total" -lt 50 ]; then shipping=4; else shipping=0; fi
echo $((total - discount + shipping))
