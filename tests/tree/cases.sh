# shellcheck shell=bash

test_case tree/includes-point-one-way python3 "$SOURCE/tests/tree/includes.py" "$SOURCE"
test_case tree/links-resolve python3 "$SOURCE/tests/tree/links.py" "$SOURCE"
test_case tree/messages-are-listed python3 "$SOURCE/tests/tree/messages.py" "$SOURCE"

pages=(bash "$SOURCE/tests/tree/pages.sh")
test_case tree/readme-commands-run "${pages[@]}" README.md

# Each section of the guide that has commands to run.
mapfile -t sections < <(awk -f "$SOURCE/tests/tree/page.awk" "$SOURCE/docs/guide.md" |
    awk '$2 == "$" && !seen[$1]++ { print $1 }')
for section in "${sections[@]}"; do
    guide=("${pages[@]}" docs/guide.md "$section")
    case $section in
    streams-and-graphs)
        cuda_case "tree/guide/$section-compiles" "${guide[@]}" compiles
        gpu_case "gpu/guide/$section" "${guide[@]}"
        ;;
    slurm) test_case "tree/guide/$section" "$SOURCE/tests/slurm/cluster" "${guide[@]}" ;;
    *) test_case "tree/guide/$section" "${guide[@]}" ;;
    esac
done
