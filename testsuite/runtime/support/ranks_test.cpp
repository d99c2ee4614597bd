#include "runtime/support/cores.h"
#include "runtime/support/ranks.h"

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>

#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

/// Replaces the whole environment, which may be that of a job, by `NAME=VALUE` words.
class Environment {
public:
  explicit Environment(const std::string &text) {
    std::istringstream stream(text);
    for (std::string word; stream >> word;)
      words.push_back(word);
    pointers.reserve(words.size() + 1);
    for (std::string &word : words)
      pointers.push_back(word.data());
    pointers.push_back(nullptr);
    environ = pointers.data();
  }
  ~Environment() { environ = original; }

private:
  char **original = environ;
  std::vector<std::string> words;
  std::vector<char *> pointers;
};

std::string rankIn(const std::string &variables) {
  const Environment environment(variables);
  const std::optional<Rank> rank = findRank();
  return rank ? std::to_string(rank->world) + ", " + std::to_string(rank->local) + " of " +
                    std::to_string(rank->localCount)
              : "none";
}

TEST(Ranks, ComeFromEachLauncher) {
  for (const char *variables :
       {"OMPI_COMM_WORLD_RANK=9 OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=3",
        "MV2_COMM_WORLD_RANK=9 MV2_COMM_WORLD_LOCAL_RANK=1 MV2_COMM_WORLD_LOCAL_SIZE=3",
        "MVP_COMM_WORLD_RANK=9 MVP_COMM_WORLD_LOCAL_RANK=1 MVP_COMM_WORLD_LOCAL_SIZE=3",
        "PMI_RANK=9 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=3",
        "PMI_ID=9 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=3",
        "PALS_RANKID=9 PALS_LOCAL_RANKID=1 PALS_LOCAL_SIZE=3",
        "PALS_RANKID=9 PALS_LOCAL_RANKID=1 PMI_LOCAL_SIZE=3",
        "FLUX_TASK_RANK=9 FLUX_TASK_LOCAL_ID=1 FLUX_JOB_SIZE=12 FLUX_JOB_NNODES=4",
        "PMI_RANK=9 PMI_LOCAL_RANK=1 PMI_LOCAL_SIZE=3"})
    EXPECT_EQ(rankIn(variables), "9, 1 of 3") << variables;
  EXPECT_EQ(rankIn("SLURM_STEP_ID=0 SLURM_PROCID=9 SLURM_LOCALID=1 SLURM_NODEID=2 "
                   "SLURM_STEP_TASKS_PER_NODE=4(x2),3,8"),
            "9, 1 of 3");
}

TEST(Ranks, AreNotTakenFromLeftoversOfSlurm) {
  const std::string job = "SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=8 ";
  EXPECT_EQ(rankIn(job), "none");
  EXPECT_EQ(rankIn(job + "SLURM_STEP_ID=4294967290"), "none");
  EXPECT_EQ(rankIn(job + "SLURM_STEP_ID=0 PMI_RANK=5 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2"),
            "5, 1 of 2");
}

TEST(Ranks, OfAStepThatAnInteractiveShellStartedCount) {
  const std::string step = "SLURM_STEP_ID=1 SLURM_PTY_PORT=4000 SLURM_STEP_TASKS_PER_NODE=8 ";
  EXPECT_EQ(rankIn(step + "SLURM_PROCID=3 SLURM_LOCALID=3"), "3, 3 of 8");
  // The shell itself is task 0, and has a terminal.
  for (const bool hasTerminal : {false, true}) {
    int terminal = -1;
    const pid_t child = hasTerminal ? forkpty(&terminal, nullptr, nullptr, nullptr) : fork();
    if (child == 0) {
      setsid();
      _exit(rankIn(step + "SLURM_PROCID=0 SLURM_LOCALID=0") !=
            (hasTerminal ? "none" : "0, 0 of 8"));
    }
    int status = -1;
    waitpid(child, &status, 0);
    close(terminal);
    EXPECT_EQ(status, 0) << hasTerminal;
  }
}

TEST(Ranks, SurviveNonsense) {
  for (const char *value : {"", "-1", "2x", "2147483647", "99999999999"})
    EXPECT_EQ(rankIn(std::string("MPI_LOCALRANKID=") + value), "none") << value;
  EXPECT_EQ(rankIn("MPI_LOCALRANKID=2 MPI_LOCALNRANKS=0"), "2, 2 of 3");
  EXPECT_EQ(rankIn("SLURM_STEP_ID=1 SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=(x"), "0, 0 of 1");
}

TEST(Ranks, HaveFilesOfTheirOwn) {
  const Environment third("PMI_RANK=3 MPI_LOCALRANKID=0");
  EXPECT_EQ(pathForRank("/runs/a.b/report.json"), "/runs/a.b/report.3.json");
  EXPECT_EQ(pathForRank("/runs/a.b/report"), "/runs/a.b/report.3");
  EXPECT_EQ(pathForRank(".report"), ".report.3");
  EXPECT_EQ(pathForRank("/dev/null"), "/dev/null");
  EXPECT_EQ(pathForRank("/dev/stdout"), "/dev/stdout");
  const Environment first("PMI_RANK=0 MPI_LOCALRANKID=0");
  EXPECT_EQ(pathForRank("report.json"), "report.json");
}

Cores run(int first, int count) {
  Cores cores(count);
  std::iota(cores.begin(), cores.end(), first);
  return cores;
}

TEST(Cores, AreDividedOnlyWhereRanksShareThem) {
  const Cores all = run(0, 32), socket = run(0, 16), otherSocket = run(16, 16);
  EXPECT_DOUBLE_EQ(shareOfCores(all, {all, all, all}, 0, 32), 8);
  EXPECT_DOUBLE_EQ(shareOfCores(run(0, 4), {run(4, 4), run(8, 4)}, 0, 32), 4);
  EXPECT_DOUBLE_EQ(shareOfCores(socket, {otherSocket, socket, otherSocket}, 0, 32), 8);
  EXPECT_DOUBLE_EQ(shareOfCores(socket, {socket, socket, socket}, 0, 32), 4);
  EXPECT_DOUBLE_EQ(shareOfCores(otherSocket, {socket, socket}, 0, 32), 16);
  EXPECT_DOUBLE_EQ(shareOfCores(all, {run(0, 2)}, 0, 32), 31);
}

TEST(Cores, AreLeftForRanksThatHaveNotStarted) {
  EXPECT_DOUBLE_EQ(shareOfCores(run(0, 32), {}, 3, 32), 8);
  EXPECT_DOUBLE_EQ(shareOfCores(run(0, 16), {run(16, 16)}, 2, 32), 8);
  EXPECT_DOUBLE_EQ(shareOfCores(run(0, 4), {}, 1, 32), 4);
  EXPECT_DOUBLE_EQ(shareOfCores(run(0, 8), {}, 1, 1), 4);
}

TEST(Cores, AreLimitedByEveryGroupAbove) {
  const std::string root = testing::TempDir() + "gpuc-groups-" + std::to_string(getpid());
  std::filesystem::create_directories(root + "/job/step");
  std::filesystem::create_directories(root + "/cpu");
  std::ofstream(root + "/job/step/cpu.max") << "max 100000\n";
  EXPECT_EQ(coresInQuota("0::/job/step\n", root), HUGE_VAL);
  std::ofstream(root + "/job/cpu.max") << "250000 100000\n";
  EXPECT_EQ(coresInQuota("0::/job/step\n", root), 2.5);
  std::ofstream(root + "/cpu.max") << "600000 100000\n";
  EXPECT_EQ(coresInQuota("0::/\n", root), 6);

  const std::string version1 = "5:cpuset:/job\n4:cpu,cpuacct:/outside/container\n";
  std::ofstream(root + "/cpu/cpu.cfs_period_us") << "100000\n";
  std::ofstream(root + "/cpu/cpu.cfs_quota_us") << "-1\n";
  EXPECT_EQ(coresInQuota(version1, root), HUGE_VAL);
  std::ofstream(root + "/cpu/cpu.cfs_quota_us") << "300000\n";
  EXPECT_EQ(coresInQuota(version1, root), 3);
  std::filesystem::remove_all(root);
}

} // namespace
} // namespace gpuc::runtime
