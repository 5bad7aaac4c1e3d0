#!/bin/bash
export LC_ALL=C
number='(0|[1-9][0-9]*)'
identifier="($number|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
version="^${number}[.]${number}[.]$number(-$identifier([.]$identifier)*)?([+][0-9A-Za-z-]+([.][0-9A-Za-z-]+)*)?\$"
if [ $# -ne 2 ] || ! [[ $1 =~ $version && $2 =~ $version ]]; then
  echo "usage: compare.sh VERSION VERSION" >&2
  exit 2
fi

answer() { echo "$1"; exit 0; }

# Answers at the first difference between two dotted lists, and returns if there is none.
compare_lists() {
  local left right i a b
  IFS=. read -ra left <<< "$1"
  IFS=. read -ra right <<< "$2"
  for ((i = 0; i < ${#left[@]} || i < ${#right[@]}; i++)); do
    a=${left[i]}
    b=${right[i]}
    [ "$a" = "$b" ] && continue
    [ -z "$a" ] && answer -1
    [ -z "$b" ] && answer 1
    if [[ $a =~ ^[0-9]+$ && $b =~ ^[0-9]+$ ]]; then
      [ ${#a} -lt ${#b} ] && answer -1
      [ ${#a} -gt ${#b} ] && answer 1
    elif [[ $a =~ ^[0-9]+$ ]]; then
      answer -1
    elif [[ $b =~ ^[0-9]+$ ]]; then
      answer 1
    fi
    [[ $a < $b ]] && answer -1
    answer 1
  done
}

first=${1%%+*}
second=${2%%+*}
compare_lists "${first%%-*}" "${second%%-*}"
[ "$first" = "$second" ] && answer 0
[[ $first != *-* ]] && answer 1
[[ $second != *-* ]] && answer -1
compare_lists "${first#*-}" "${second#*-}"
