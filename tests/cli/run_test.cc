// What `weft run` takes as a sample, what it does with state, and how it writes results.
#include <cmath>

#include "shell.h"

namespace weft {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string Rows(const std::vector<float>& values, size_t width) {
  std::string csv;
  for (size_t i = 0; i < values.size(); ++i) {
    csv += testing::PrintToString(values[i]) + ((i + 1) % width == 0 ? '\n' : ',');
  }
  return csv;
}

class RunTest : public ShellTest {
 protected:
  // The arrays of a conformance case's steps, end to end.
  std::vector<float> Steps(const std::string& name, const std::string& array,
                           std::initializer_list<int> steps) const {
    std::vector<float> all;
    for (const int step : steps) {
      const std::vector<float> values = ReadFloats("models/conformance/" + name + "/step_" +
                                                   std::to_string(step) + '/' + array + ".npy");
      all.insert(all.end(), values.begin(), values.end());
    }
    return all;
  }

  std::vector<float> Run(const std::string& arguments) const {
    return CsvNumbers(Output("weft run --format csv " + arguments));
  }
};

TEST_F(RunTest, ReadsTheDigits) {
  const std::vector<float> found = Run("$digits $samples --top 1");
  const std::vector<float> truth = CsvNumbers('\n' + Read("models/digits/truth.txt"));
  ASSERT_EQ(found.size(), 2 * truth.size());
  int right = 0;
  for (size_t i = 0; i < truth.size(); ++i) right += found[2 * i] == truth[i];
  EXPECT_GE(right, 345);
}

TEST_F(RunTest, EveryLayoutOfManySamplesGivesTheSame) {
  const std::vector<float> pixels = ReadFloats("models/digits/samples.npy");
  const std::vector<float> as_one_batch = Run("$digits $samples --shape 360,8,8");
  ASSERT_EQ(as_one_batch.size(), 3600U);
  Write("images.csv", Rows(pixels, 64));
  Write("steps.csv", Rows(pixels, 8));
  Write("stacked.npy", Npy("<f4", "360, 1, 8, 8", Bytes(pixels)));
  Write("flat.npy", Npy("<f4", "360, 64", Bytes(pixels)));
  for (const std::string data :
       {"$samples", "images.csv", "steps.csv", "stacked.npy", "flat.npy", "rows=- <$samples"}) {
    EXPECT_THAT(Run("$digits " + data), Near(as_one_batch)) << data;
  }
}

TEST_F(RunTest, BatchAndLengthFollowTheData) {
  const std::string name = "keras/k3_bilstm_flex";
  EXPECT_THAT(Run("$any_length $cases/" + name + "/step_1/input_0.npy"),
              Near(Steps(name, "output_0", {1})));
  Write("steps.csv", Rows(Steps(name, "input_0", {0}), 3));
  EXPECT_THAT(Run("$any_length steps.csv"), Near(Steps(name, "output_0", {0})));
  Write("ragged.csv",
        Rows(Steps(name, "input_0", {0}), 12) + Rows(Steps(name, "input_0", {1}), 21));
  EXPECT_THAT(Run("$any_length ragged.csv"), Near(Steps(name, "output_0", {0, 1})));
  EXPECT_THAT(Refusal("weft run $any_length ragged.csv -o out.npy"), HasSubstr("--format jsonl"));
  EXPECT_FALSE(Exists("out.npy"));
}

TEST_F(RunTest, SaysWhenRowsBecomeAnotherLength) {
  Write("short.csv", Rows(std::vector<float>(5 * 8), 8));
  const Outcome outcome = Shell("weft run $digits short.csv --format csv");
  EXPECT_THAT(outcome.err, HasSubstr("reading 5 rows as one sequence"));
  EXPECT_EQ(CsvNumbers(outcome.out).size(), 10U);
}

TEST_F(RunTest, NamesTheExpectedShape) {
  Write("narrow.npy", Npy("<f4", "2, 8, 7", Bytes(std::vector<float>(112))));
  EXPECT_THAT(Refusal("weft run $digits narrow.npy"),
              HasSubstr("input \"rows\" expects float32 [?, 8, 8], found [2, 8, 7]"));
}

TEST_F(RunTest, BindsByPositionOrName) {
  const std::string name = "recurrent/lstm_basic";
  Output("cp $cases/" + name + "/step_0/input_?.npy .");
  Output("weft run $three_inputs t2=input_2.npy input_0.npy input_1.npy -o out.npy");
  EXPECT_THAT(ReadFloats("out_0.npy"), Near(Steps(name, "output_0", {0})));
  EXPECT_THAT(ReadFloats("out_1.npy"), Near(Steps(name, "output_1", {0})));
  EXPECT_THAT(Run("$three_inputs input_?.npy --select t4"), Near(Steps(name, "output_1", {0})));
  EXPECT_THAT(Refusal("weft run $three_inputs input_0.npy", 2), HasSubstr("3 input files"));
  EXPECT_THAT(Refusal("weft run $digits x=input_0.npy"), HasSubstr("the model has \"rows\""));
  Write("two.csv", Rows(std::vector<float>(2 * 3 * 5), 5));
  EXPECT_THAT(Refusal("weft run $three_inputs two.csv input_[12].npy"), HasSubstr("has 2 samples"));
}

TEST_F(RunTest, OneJsonObjectHoldsAllInputs) {
  Write("all.json", R"({"t1": [1, 2, 3], "t0": 0})");  // A loop of no turns.
  EXPECT_EQ(Output("weft run $cases/operators/while/model.tflite all.json --format json"),
            "{\"t3\": [1, 2, 3]}\n");
}

TEST_F(RunTest, ChoosesASignature) {
  const std::string name = "keras/k3_gru_two_signatures";
  const std::string files = "$cases/" + name + "/{model.tflite,step_0/input_0.npy}";
  const std::vector<float> sequence = Steps(name, "output_0", {0});  // [2, 5, 6]
  std::vector<float> last_steps(sequence.begin() + 24, sequence.begin() + 30);
  last_steps.insert(last_steps.end(), sequence.end() - 6, sequence.end());
  EXPECT_THAT(Run(files + " --signature summary"), Near(last_steps));
  EXPECT_THAT(Refusal("weft run --signature other " + files), HasSubstr("\"summary\""));
}

TEST_F(RunTest, AsksWhetherStepsCarryState) {
  const std::string name = "recurrent/rnn";
  Write("steps.csv", Rows(Steps(name, "input_0", {0, 1}), 5));
  EXPECT_THAT(Refusal("weft run $one_step steps.csv", 2), HasSubstr("(--stream)"));
  EXPECT_THAT(Run("$one_step steps.csv --stream"), Near(Steps(name, "output_0", {0, 1})));
  Write("twice.csv", Rows(Steps(name, "input_0", {0, 0}), 5));
  EXPECT_THAT(Run("$one_step twice.csv --independent"), Near(Steps(name, "output_0", {0, 0})));
}

TEST_F(RunTest, VariablesCarryUnlessIndependent) {
  const std::string name = "keras/k2_gru_streaming";
  Write("steps.csv", Rows(Steps(name, "input_0", {0, 1, 2}), 3));
  EXPECT_THAT(Run("$stateful steps.csv"), Near(Steps(name, "output_0", {0, 1, 2})));
  Write("twice.csv", Rows(Steps(name, "input_0", {0, 0}), 3));
  EXPECT_THAT(Run("$stateful twice.csv --independent"), Near(Steps(name, "output_0", {0, 0})));
}

TEST_F(RunTest, GoesOnFromSavedState) {
  const std::string step = "$one_step --stream $cases/recurrent/rnn/step_";
  Run(step + "0/input_0.npy --save-state saved");
  EXPECT_THAT(Run(step + "1/input_0.npy --load-state saved"),
              Near(Steps("recurrent/rnn", "output_0", {1})));
  EXPECT_THAT(Refusal("weft run $digits $samples --stream --load-state saved"),
              StartsWith("weft: saved: "));
}

TEST_F(RunTest, AnswersAPipeBeforeItEnds) {
  EXPECT_EQ(Output(R"(
    coproc weft run $negate - --stream --shape 2 --format jsonl
    for row in 3,4 5,6; do
      echo $row >&${COPROC[1]}
      read -t 20 answer <&${COPROC[0]}
      echo $answer
    done)"),
            "{\"t1\": [-3, -4]}\n{\"t1\": [-5, -6]}\n");
}

TEST_F(RunTest, AStreamKeepsItsAnswersUpToABadStep) {
  const Outcome outcome = Shell(R"(printf '3,4\n5,x\n' | weft run $negate - --stream --shape 2)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "t1[0]    -3.000000 -4.000000\n");
}

TEST_F(RunTest, WritesEachFormat) {
  Write("in.csv", "1.5,inf\n3,4\n");
  Output("for to in json tsv npy; do weft run $negate in.csv --shape 1,2 -o out.$to; done");
  EXPECT_EQ(Read("out.json"), "{\"t1\": [[-1.5, null], [-3, -4]]}\n");
  EXPECT_EQ(Read("out.tsv"), "t1[0]\tt1[1]\n-1.5\t-inf\n-3\t-4\n");
  EXPECT_THAT(Read("out.npy"), HasSubstr("'shape': (2, 2, )"));
  EXPECT_THAT(ReadFloats("out.npy"), testing::ElementsAre(-1.5, -INFINITY, -3, -4));
  EXPECT_THAT(Refusal("weft run $digits $samples -o no/out.csv"), HasSubstr("cannot write"));
  EXPECT_THAT(Refusal("weft run $digits $samples >/dev/full"), HasSubstr("No space"));
}

TEST_F(RunTest, RanksClassesAndKeepsLabelsAsText) {
  Write("labels.txt", "=1+1\r\nsay \"hi\", then\r\n\033[31m\r\n");
  const std::string run = "weft run $negate - --shape 1,3 --labels labels.txt <<<-2,-3,-1 ";
  EXPECT_EQ(Output(run + "--top 2 --format csv"),
            "class[0],class[1],score[0],score[1]\n\"say \"\"hi\"\", then\",'=1+1,3,2\n");
  EXPECT_EQ(Output(run + "--format jsonl"), R"({"class": ["say \"hi\", then"], "score": [3]})"
                                            "\n");
  EXPECT_THAT(Output(run + "--top 9"), AllOf(HasSubstr("\\x1b[31m"), Not(HasSubstr("\033"))));
  EXPECT_THAT(Refusal("weft run $digits $samples --labels labels.txt"), HasSubstr("3 labels"));
}

}  // namespace
}  // namespace weft
