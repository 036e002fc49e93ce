// Puts Node's SDKs through their paces, once for each set of variables given.
import fs from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(process.argv[2]);
const { OpenAI } = require("openai");
const { Anthropic } = require("@anthropic-ai/sdk");
const { generateText, jsonSchema, stepCountIs, streamText } = require("ai");
const { createOpenAI } = require("@ai-sdk/openai");
const { createAnthropic } = require("@ai-sdk/anthropic");

const SCHEMA = { type: "object", properties: { n: { type: "number" } } };
const retries = (question) => ({ maxRetries: question === "limit" ? 1 : 0 });

async function withOpenAI(question, stream, seen) {
  const { completions } = new OpenAI(retries(question)).chat;
  const messages = [{ role: "user", content: question }];
  const tools = [{ type: "function", function: { name: "add", parameters: SCHEMA } }];
  const asked = { model: "gpt-4o", messages, tools };
  for (;;) {
    const reply = await (stream
      ? completions
          .stream({ ...asked, stream_options: { include_usage: true } })
          .on("content", (text) => seen.push(text))
          .finalChatCompletion()
      : completions.create(asked));
    seen.push(reply);
    const { message } = reply.choices[0];
    if (!message.tool_calls?.length) return;
    messages.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id });
  }
}

async function withAnthropic(question, stream, seen) {
  const client = new Anthropic(retries(question));
  const messages = [{ role: "user", content: question }];
  const tools = [{ name: "add", input_schema: SCHEMA }];
  const asked = { model: "claude-haiku-4-5", max_tokens: 9, messages, tools };
  for (;;) {
    const reply = await (stream
      ? client.messages.stream(asked).on("text", (text) => seen.push(text)).finalMessage()
      : client.messages.create(asked));
    seen.push(reply);
    if (reply.stop_reason !== "tool_use") return;
    const result = { type: "tool_result", tool_use_id: reply.content[0].id };
    messages.push({ role: "assistant", content: reply.content });
    messages.push({ role: "user", content: [result] });
  }
}

const withAiSdk = (model) => async (question, stream, seen) => {
  const tools = { add: { inputSchema: jsonSchema(SCHEMA), execute: async () => 2 } };
  const asked = { model: model(), prompt: question, tools, stopWhen: stepCountIs(5) };
  Object.assign(asked, retries(question), { onError() {} });
  if (!stream) {
    const { text, steps, totalUsage } = await generateText(asked);
    seen.push(text, steps.length, totalUsage);
    return;
  }
  for await (const part of streamText(asked).fullStream) {
    if (part.type === "error") throw part.error;
    seen.push([part.type, part.text, part.totalUsage]);
  }
};

const SDKS = {
  openai: withOpenAI,
  anthropic: withAnthropic,
  "ai-chat": withAiSdk(() => createOpenAI().chat("gpt-4o")),
  "ai-responses": withAiSdk(() => createOpenAI().responses("gpt-4o")),
  "ai-anthropic": withAiSdk(() => {
    const baseURL = `${process.env.ANTHROPIC_BASE_URL}/v1`;
    return createAnthropic({ baseURL })("claude-haiku-4-5");
  }),
};

const results = [];
for (const [sdk, question, stream, variables] of JSON.parse(fs.readFileSync(0))) {
  Object.assign(process.env, variables);
  const seen = [];
  await SDKS[sdk](question, stream, seen).catch((error) => {
    const wait = error.headers?.get("retry-after") ?? error.responseHeaders?.["retry-after"];
    seen.push({ raised: error.constructor.name, wait: wait ?? null });
  });
  results.push(seen);
}
fs.writeFileSync(process.argv[3], JSON.stringify(results));
