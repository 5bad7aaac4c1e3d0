set -e
while read -r name database started status base; do
  mkdir -p "backups/$name"
  {
    printf 'database: %s\nstarted: %s\nstatus: %s\n' "$database" "$started" "$status"
    [ "$base" = - ] || echo "base: $base"
  } > "backups/$name/info"
  echo "dump $name" > "backups/$name/data"
done <<'BACKUPS'
a3 orders 2025-01-09T02:00:00+00:00 complete -
k7 orders 2025-01-20T02:00:00+00:00 complete -
c1 orders 2025-01-28T02:00:00+00:00 complete k7
m4 orders 2025-01-31T22:00:00-05:00 complete c1
e9 orders 2025-02-11T02:00:00+00:00 complete -
b6 orders 2025-02-17T02:00:00+00:00 complete -
t2 orders 2025-02-24T02:00:00+00:00 complete b6
h5 orders 2025-03-01T06:00:00+09:00 complete t2
r8 orders 2025-03-10T02:00:00+00:00 complete -
d2 orders 2025-03-18T02:00:00+00:00 complete -
w1 orders 2025-03-21T08:00:00+09:00 complete d2
f4 orders 2025-03-20T20:00:00-05:00 complete r8
p6 orders 2025-03-24T02:00:00+00:00 complete -
g3 orders 2025-03-27T02:00:00+00:00 failed p6
n9 users 2025-01-05T03:00:00+00:00 complete -
s5 users 2025-01-15T03:00:00+00:00 complete -
j8 users 2025-01-22T03:00:00+00:00 complete -
x2 users 2025-01-30T03:00:00+00:00 failed -
q7 users 2025-02-08T03:00:00+00:00 complete -
v4 users 2025-02-14T03:00:00+00:00 complete q7
z6 users 2025-02-20T03:00:00+00:00 complete -
u1 users 2025-03-03T03:00:00+00:00 failed -
y3 users 2025-03-12T03:00:00+00:00 complete -
l5 users 2025-03-26T03:00:00+00:00 running -
BACKUPS
touch backups/v4/.hold backups/u1/.hold
