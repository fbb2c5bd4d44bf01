// The loader of programs, and all that takes a loaded one but running it, which would write files.

#include <optional>

#include <levada/program/plan.hpp>

#include "fuzz/targets.hpp"

namespace levada::fuzz {
namespace {

std::vector<std::string> program_seeds() {
  std::vector<std::string> seeds;
  for (const char* const ops : {
           R"({"op":"read_csv","paths":{"var":"p"},"schema":"a:int64,b:text"},
{"op":"filter","body":[{"op":"get","column":"a"},{"op":"less","value":2.5}]},
{"op":"rename","from":["a"],"to":"c"},{"op":"cast","column":"c","type":"int8","out":"r"},
{"op":"write_jsonl","path":"{}.gz","records_per_shard":1e3,"out":"n"})",
           R"({"op":"range","end":9},{"op":"batch","size":2,"out":"r"},
{"op":"while","condition":[{"op":"less","in":"n","value":3}],"body":[
{"op":"for_each","in":"r","epoch":{"var":"n"},"body":[{"op":"length"},{"op":"print"}]},
{"op":"add","in":"n","value":1,"out":"n"}]})",
           R"({"op":"is_null","in":"n"}, // A comment
{"op":"if","then":{"name":"t","ops":[{"op":"join","values":["é\n",{"var":"n"}],"out":"x"}]},
"else":{"variables":{"n":"value"},"ops":[{"op":"constant","value":true,"out":"n"}]},"out":"y"},
{"op":"range","end":1},{"op":"map","body":{"forward":"t","ops":[
{"op":"set","column":"x","value":{"var":"x"}},]},"out":{"output":"r"}})",
           R"({"op":"read_lines","paths":"a"},{"op":"split","column":"text","out":"a"},
{"op":"flat_map","body":[{"op":"count","in":"a"},{"op":"equal","value":0},
{"op":"if","then":[{"op":"element"}]},{"op":"copy","in":"a"}],"out":"b"},
{"op":"mix","in":["a","b"],"weights":[1,0.5]},{"op":"pack","columns":"text","length":4},
{"op":"bucket_by_length","column":"text","boundaries":[3],"sizes":2},{"op":"pad","out":"r"})"}) {
    seeds.push_back(std::string(R"({"levada_program":1,"parameters":{"p":"a","n":0},)") +
                    R"("variables":{"r":{"kind":"reader"}},"ops":[)" + ops + "]}");
  }
  return seeds;
}

void require_stable(const program& saved) {
  const std::string text = saved.to_string();
  require(program::parse(text).to_string() == text, "a program must survive its own text");
}

void load_any_program(std::string_view input) {
  std::optional<program> loaded;
  try {
    loaded = program::parse(input);
  } catch (const program_error&) {
    return;
  }
  require_stable(*loaded);
  require(program(*loaded).to_string() == loaded->to_string(), "a copy must be equal");
  static_cast<void>(loaded->to_dot());
  if (!loaded->validate().empty()) {
    return;
  }
  try {
    static_cast<void>(compile(*loaded).to_dot());
  } catch (const program_error& refusal) {
    const std::string& cause = refusal.problems().front().cause;
    require(cause.find("parameter") != std::string::npos,
            "a valid program must compile, unless it lacks an argument");
  }
  if (const std::vector<variable> all = loaded->root().variables(); !all.empty()) {
    loaded->prune({all.back().name()});
    require_stable(*loaded);
    require(loaded->validate().empty(), "a valid program must stay valid when it is pruned");
  }
}

}  // namespace

target program_target() { return {"program", load_any_program, program_seeds}; }

}  // namespace levada::fuzz
