#include "format/secrets.hpp"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

namespace kerntap::format {
namespace {

using Words = std::vector<std::string>;

/// The words of `line`, which `¦` separates, with `secret` in the place of each `§`.
Words words_with(std::string line, std::string_view secret) {
  const auto replace_all = [&line](std::string_view old, std::string_view with) {
    for (size_t at = line.find(old); at != std::string::npos; at = line.find(old)) {
      line.replace(at, old.size(), with);
    }
  };
  replace_all("§", secret);
  replace_all("¦", std::string(1, '\0'));
  return split_command(line);
}

void expect_masked(const std::string& line, std::string_view secret) {
  const Words masked = words_with(line, kMask);
  EXPECT_EQ(mask_secrets(words_with(line, secret)), masked);
  EXPECT_EQ(mask_secrets(masked), masked) << "The reader masks what the writer has masked.";
}

TEST(Secrets, ValuesAreMaskedByTheNameInFrontOfThem) {
  for (const char* line : {
           "train¦--token=§¦--lr¦3",
           "train¦--token¦§¦data",
           "train¦-token¦§¦--hf_token¦§¦--hub-token=§¦--authToken¦§",
           "env¦API_KEY=§¦OPENAI_KEY=§¦PGPASSWORD=§¦DB_PASS=§¦MYSQL_PWD=§¦train",
           "env¦AWS_SECRET_ACCESS_KEY=§¦SECRET_KEY_BASE=§¦API_KEY_2=§¦WANDB_API_KEY=§",
           "train¦a.b.password=§¦+wandb.api_key=§¦++db.pass=§¦model.depth=4",
           "train¦--key¦§¦--client-secret¦§¦--credentials=§¦--set=db.password=§",
           "srun¦--export=ALL,HF_TOKEN=§¦train",
           "train¦--opts¦DB.PASSWORD¦§¦MODEL.DEPTH¦4¦--set¦db.password¦§¦SSHPASS=§",
           "python¦-c¦os.environ['HF_TOKEN']='§'; os.environ[\"DB_PASSWORD\"] = \"§\"; main()",
           "Rscript¦-e¦password <- '§'; setenv('DB_PASSWORD', '§'); fit()",
           "aws¦configure¦set¦aws_secret_access_key¦§",
           "curl¦-H¦Authorization: Bearer §¦-H¦X-Api-Key: §¦--header=Cookie: §¦-u¦me:§",
           "fetch¦Authorization:¦Bearer¦§¦next",
           "train¦postgres://me:§@db:5432/runs¦--store=redis://:§@cache",
           "train¦https://host/data?split=train&token=§&page=2¦https://host/?api_key=§",
           "fetch¦--proxy¦me:§@proxy:8080¦--dsn=me:§@tcp(db:3306)/runs",
           "fetch¦https://host/blob?sv=2020&sig=§&sp=r¦https://host/a?Signature=§",
           "train¦Server=db;User=me;Password=§;Timeout=3",
           "sh¦-c¦API_KEY=§ python train.py --token § --lr 3; echo done",
           "bash¦-c¦serve \\\n  --api-keys \\\n  § \\\n  --port 80",
           "bash¦-lc¦export HF_TOKEN='§' && run --password=\"§\" | tee log",
           "sh¦-c¦curl -H \"Authorization: Basic §\" -u me:§ https://me:§@host/x?secret=§",
           R"(train¦--config¦{"lr": 3, "api_key": "§", "auth": {"user": "me", "password":"§"}})",
           R"(train¦{'token': '§', 'n': 1}¦{token: §, n: 1}¦["--token", "§", "--lr"])",
           R"(sh¦-c¦train --config "{\"secret\": \"§\", \"lr\": 3}")",
           R"(train¦{"headers": {"Authorization": "Bearer §"}})",
           "python¦-c¦login(token = '§', retry=True)",
       }) {
    expect_masked(line, "hunter2");
  }
}

TEST(Secrets, ValueIsMaskedToItsEndWhateverItHolds) {
  expect_masked("train¦--password=§¦--token¦§¦db.password=§¦next", "a b;c&d,\"e'f");
  expect_masked("sh¦-c¦PASSWORD='§' env \"TOKEN=§\" train", "a b;c&d");
  expect_masked("sh¦-c¦PASSWORD=§ train", R"(a\ b"c d"e,f)");
  expect_masked(R"(train¦{"password": "§", "lr": 3})", R"(a\"b, c)");
  expect_masked("train¦s3://me:§@bucket/key", "a/b+c");
  expect_masked("train¦redis://:§@cache", "123/abc");
  expect_masked("train¦https://me:§@host/path", "a@b:c");
  expect_masked("train¦--password¦§", "-hunter2");
  expect_masked("train¦-----BEGIN PRIVATE KEY-----§", "\nMIIE\nvQ==\n");
}

TEST(Secrets, RandomValueIsMaskedWhereTheNameLeavesDoubt) {
  expect_masked(
      "wandb¦login¦§¦--comet-key¦§¦HF_TOKEN_WRITE=§¦https://§@host/repo¦https://host/a?sig=§&b=1¦"
      "--env¦HF_TOKEN¦§¦submit --env API_KEY § job",
      "0123456789abcdef0123");
}

TEST(Secrets, EveryValueOfAnOptionThatTakesSeveralIsMasked) {
  for (const char* line : {
           "vllm¦serve¦org/model¦--api-key¦§¦§¦§¦--port¦8000¦--dtype¦half",
           "serve¦--api-keys¦§¦§¦config.yaml¦fast",
           "train¦--api-key¦§¦lr=3",
           "train¦--token¦§¦data¦out",
           "sh¦-c¦serve --api-key § '§' \\\n  \"§\" --port 80",
           "sh¦-c¦serve --api-key § §\necho done; serve --api-key § § 2>log",
           R"(launch¦["--api-key", "§", "§", "--port", "80"])",
       }) {
    expect_masked(line, "hunter2");
  }
  expect_masked("serve¦--token¦§¦§¦data¦--hf-tokens¦§¦§", "0123456789abcdef/0123+4=");
}

TEST(Secrets, TokensOfKnownServicesAreMaskedAnywhere) {
  for (const std::string prefix : {"hf_", "sk-", "sk-ant-", "ghp_", "glpat-", "AKIA", "eyJ"}) {
    expect_masked("train¦§¦--with=§¦echo § > file", prefix + std::string(24, 'x'));
  }
}

TEST(Secrets, OrdinaryOptionsStay) {
  for (const char* line : {
           "train¦--max-tokens¦512¦--tokenizer¦gpt2¦--key-size¦64¦--max_new_tokens=20",
           "train¦--eos-token¦</s>¦pad_token=[PAD]¦--experts-per-token¦2¦--token-budget¦4096",
           "train¦--sort-key¦loss¦--text_key=body¦--num-key-value-heads¦8¦--forward-pass¦fused",
           "train¦--token-file¦/run/token¦--password-stdin¦data¦--secret-name=wandb",
           "train¦--use_auth_token¦--lr¦3¦use_auth_token=True¦--no-token¦data¦--token=",
           "env¦TOKENIZERS_PARALLELISM=false¦MAX_TOKENS=9¦PWD=/home¦KEYS=a,b¦monkey=1¦author=me",
           "train¦--hf_model_name_or_path¦hf_Llama3_8B_instruct_v2¦sk-learn-experiment-2024",
           "train¦ssh://git@host/repo¦http://host:8080/a@b¦tcp://[::1]:29500¦docker://ubuntu:22.04",
           "docker¦run¦-u¦1000:1000¦python¦-u¦train.py¦--commit¦0123456789abcdef0123",
           "docker¦run¦-e¦HF_TOKEN¦ubuntu¦python:3.12@sha256:0123¦org/model:main@v2¦--sig=0.5",
           "scp¦me@host:/data¦host:/data/a@b¦db@model:depth=4¦cuda:0,me@host",
           "client¦-u¦http://host:8000/v1",
           "generate¦--prompt¦The secret of a good password is its length",
           R"(train¦{"max_tokens": 512, "token": null, "eos_token_id": 2})",
           "python¦tokenize.py¦in.txt¦./make_token¦out¦get_secret.py¦x",
       }) {
    expect_masked(line, "");
  }
}

TEST(Secrets, AnyTextIsEitherKeptWholeOrShowsAMask) {
  const Words pieces = {"token", "--key", "=", ":", " ", "\"",      "'",  "\\", "://",
                        "@",     ",",     "[", "{", "a", "Bearer ", "-u", "/",  "]"};
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): so that a failure repeats.
  for (int round = 0; round < 3'000; ++round) {
    Words words(2);
    for (int piece = 0; piece < 8; ++piece) {
      words[random() % 2] += pieces[random() % pieces.size()];
    }
    const Words masked = mask_secrets(words);
    EXPECT_TRUE(masked[0] == words[0] || masked[0].find(kMask) != std::string::npos) << words[0];
    EXPECT_TRUE(masked[1] == words[1] || masked[1].find(kMask) != std::string::npos) << words[1];
  }
}

}  // namespace
}  // namespace kerntap::format
