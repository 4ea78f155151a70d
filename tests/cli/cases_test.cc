// `weft record` and `weft check`.
#include <cmath>

#include "shell.h"

namespace weft {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

class CaseTest : public ShellTest {
 protected:
  void Record(const std::string& folder) const {
    Output("printf '1,2\\n3,4\\n' | weft record $negate - --shape 1,2 -o '" + folder + "'");
  }

  std::string FailedCheck(const std::string& arguments) const {
    const Outcome outcome = Shell("weft check " + arguments);
    EXPECT_EQ(outcome.status, 1) << outcome.out;
    return outcome.out;
  }
};

TEST_F(CaseTest, ARecordedCasePasses) {
  Record("all/one");
  EXPECT_THAT(ReadFloats("all/one/step_1/input_0.npy"), Near({3, 4}));
  EXPECT_THAT(ReadFloats("all/one/step_1/output_0.npy"), Near({-3, -4}));
  EXPECT_EQ(Output("weft check all"), "1 passed, 0 failed\n");
  EXPECT_THAT(Refusal("weft record $digits $samples -o all/one"), HasSubstr("already exists"));
}

TEST_F(CaseTest, RecordsStateAndSignature) {
  EXPECT_THAT(Output(R"(
    step=$cases/recurrent/rnn/step
    tail -qc 60 ${step}_[01]/input_0.npy >steps.bin
    weft record $one_step steps.bin -o all/carried/
    weft record $cases/keras/k3_gru_two_signatures/{model.tflite,step_0/input_0.npy} \
      --signature summary -o all/summary
    weft check all)"),
              EndsWith("2 passed, 0 failed\n"));
  EXPECT_THAT(ReadFloats("all/carried/step_1/output_0.npy"),
              Near(ReadFloats("models/conformance/recurrent/rnn/step_1/output_0.npy")));
}

TEST_F(CaseTest, AFailedRecordingLeavesNothing) {
  Refusal("weft record $cases/operators/embedding_lookup/model.tflite - <<<0,0,0,0,0,999 -o new/a");
  EXPECT_EQ(Output("ls -A new"), "");
}

TEST_F(CaseTest, NamesTheElementThatDiffers) {
  Record("one");
  Write("one/step_1/output_0.npy", Npy("<f4", "1, 2", Bytes<float>({-3.0002F, -4.5F})));
  EXPECT_EQ(FailedCheck("one"),
            "FAIL one\n  step 1, output 0 (\"t1\"): element [0, 1]: expected -4.5, found -4, off "
            "by 0.5 where 0.00046 is allowed; 1 of 2 differ\n0 passed, 1 failed\n");
}

TEST_F(CaseTest, NoToleranceCoversShapeTypeOrNan) {
  Record("one");
  Write("one/case.json", R"({"atol": 100, "rtol": 100})");
  for (const std::string& expected :
       {Npy("<f4", "2,", Bytes<float>({-1, -2})), Npy("<f8", "1, 2", Bytes<double>({-1, -2})),
        Npy("<f4", "1, 2", Bytes<float>({-1, NAN})),
        Npy("<f4", "1, 2", Bytes<float>({-1, INFINITY}))}) {
    Write("one/step_0/output_0.npy", expected);
    EXPECT_THAT(FailedCheck("one"), HasSubstr("step 0, output 0"));
  }
}

TEST_F(CaseTest, CarriesOnPastBrokenCases) {
  for (const std::string name : {"a<&>", "b", "c", "d", "e"}) Record("all/" + name);
  Output("rm all/a*/case.json all/b/model.tflite; mv all/c/step_{1,2}; echo { >all/d/case.json");
  EXPECT_THAT(FailedCheck("all --junit report.xml"),
              AllOf(HasSubstr("FAIL all/c\n  step_1/input_0.npy"), HasSubstr("invalid JSON"),
                    EndsWith("1 passed, 4 failed\n")));
  EXPECT_THAT(Read("report.xml"), AllOf(HasSubstr(R"(tests="5" failures="4")"),
                                        HasSubstr(R"(name="all/a&lt;&amp;&gt;")")));
  EXPECT_EQ(Output("weft check --filter 'a*/e' all"), "1 passed, 0 failed\n");
}

TEST_F(CaseTest, FindingNoCaseFails) {
  EXPECT_THAT(FailedCheck("models/digits"), HasSubstr("found no case"));
  EXPECT_THAT(FailedCheck("$cases --filter nothing"), HasSubstr("no case matches"));
  EXPECT_THAT(FailedCheck("$cases/recurrent/rnn nowhere"), EndsWith("1 passed, 1 failed\n"));
}

}  // namespace
}  // namespace weft
