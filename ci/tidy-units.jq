# From the build's compile_commands.json to a few large units for clang-tidy, which spends most of its time on the
# libraries' headers, once for each unit. $folder is where the units will be written.
def unit:
    (.file | capture("/build/(?<folder>.*)CMakeFiles/(?<target>[^/]*)\\.dir/") // {folder: "kernels", target: ""}) as $at
    | if $at.folder == "kernels" then .file | gsub(".*/|\\.cpp$"; "")
      elif $at.target | test("^assay-worker-(?!nvml)") then "generated"
      elif $at.target | test("_tests$|^simulated_gpu$|good_node|^fuzz") then "tests"
      elif $at.target == "assay" then "suite"
      elif $at.target == "fleet_bench" then "report"
      elif $at.target | test("^assay_(.*_(main|alone)|version)$") or (startswith("assay_") | not) then $at.target
      elif $at.folder == "report/" then "report"
      elif $at.target | test("gpu|nccl|cuda") then "gpu-probes"
      elif $at.folder | test("probes") then "probes"
      else "suite" end;

# Names in one module may hide those of another, so shadowing is left to the compiler.
def flags: .command | gsub("-isystem "; "-isystem") | gsub("-include "; "-include") | split(" ")[]
    | select(test("^-([IDWm]|isystem|include)") and . != "-Wshadow");

map(. + {unit: unit})
| group_by(.unit)
| map(if .[0].unit == "generated" then .[:1] else . end | {
    directory: .[0].directory,
    file: "\($folder)/\(.[0].unit).cpp",
    text: map("#include \"\(.file)\"\n") | add,
    command: "c++ -std=c++20 \(map(flags) | unique | join(" ")) -c \($folder)/\(.[0].unit).cpp"
  })
| sort_by(-(.text | length))
