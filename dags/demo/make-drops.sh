#!/bin/sh
# make-drops.sh DATE: writes one night's invented files into drops/.
set -eu

date=$1
night=$(($(date -u -d "$date" +%s) / 86400))
payments=drops/payments_$(date -d "$date" +%Y%m%d).csv.gz
mkdir -p drops

# One policy in fifty has a different premium from the night before.
awk -v night="$night" 'BEGIN {
    split("motor home travel pet", products, " ")
    split("Leeds|Ynys Môn|\"Newport, Isle of Wight\"|Bath|Perth", towns, "|")
    print "policy_number,product,town,premium,started"
    for (i = 1; i <= 60000; i++)
        printf "%07d,%s,%s,%d.%02d,20%02d-%02d-%02d\n", i, products[i % 7 % 4 + 1], towns[i % 5 + 1],
            120 + (i * 37 + int((night + i) / 50)) % 900, i % 100, 15 + i % 10, i % 12 + 1, i % 28 + 1
}' >"drops/policies_$date.csv"

awk -v night="$night" 'BEGIN {
    srand(night)
    rows = 20000 + int(rand() * 2000)
    print "claim_id,policy_number,amount,loss_date,notes"
    for (i = 1; i <= rows; i++)
        printf "%d,%07d,%.2f,%02d/%02d/2025,%s\n", night * 15000 + i, 1 + rand() * 59999, rand() * 9000,
            i % 28 + 1, i % 12 + 1, i % 9 ? "" : "\"called twice,\nsaid \"\"urgent\"\"\""
    print "TRL," rows
}' >"drops/claims_$date.csv"

awk -v night="$night" -v date="$date" 'BEGIN {
    srand(night + 1)
    print "claim_id;paid;paid_at"
    for (i = 9000 + int(rand() * 900); i > 0; i--)
        printf "%d;%d,%02d;%s %02d:%02d:00\n", night * 15000 + i, rand() * 4000, i % 100, date, i % 24, i % 60
}' | gzip >"$payments"
touch "$payments.done"

awk 'BEGIN {
    print "broker_id,office,active"
    for (i = 1; i <= 240; i++)
        printf "%d,Office %d,%s\n", i, i % 31, i % 11 ? "yes" : "no"
}' >"drops/brokers_$date.csv"
