# Usage: sh hidden/catch-faults.sh CHECK
# Passes if CHECK passes on the project as it is, and fails with each folder of hidden/faults laid over it.
sh -c "$1" || exit 1
for fault in hidden/faults/*; do
    copy=$(mktemp -d)
    cp -R . "$copy" && cp -R "$fault"/. "$copy" && find "$copy" -name '*.pyc' -delete || exit 1
    (cd "$copy" && sh -c "$1") >/dev/null 2>&1
    status=$?
    rm -rf "$copy"
    if [ "$status" -eq 0 ]; then
        echo "The tests did not notice $fault."
        exit 1
    fi
done
