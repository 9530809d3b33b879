import type { FleetStatus } from "../api/types";
import { Command } from "../ui/Copy";
import { Badge, Card } from "../ui/parts";

/** The commands that bring the first data. */
export function FirstSteps({ status }: { status: FleetStatus }) {
  const steps = [
    {
      title: "Point the commands at this server",
      text: "Use the token that you signed in with.",
      command: `export ANNEAL_SERVER=${location.origin}\nread -rsp 'Token: ' ANNEAL_TOKEN && export ANNEAL_TOKEN`,
    },
    {
      title: "Register a build",
      text: "It needs line tables and a build-id. The copy that you deploy may be stripped.",
      command:
        "clang -O2 -gline-tables-only -fdebug-info-for-profiling -Wl,--build-id app.c -o app\nanneal register app ./app",
      isDone: status.names.length > 0,
    },
    {
      title: "Sample it",
      text: "With no command, the sampler covers the whole host.",
      command: "sudo -E anneal-sampler --service app -- ./app",
      isDone: status.taken > 0,
    },
    {
      title: "Pull its profile",
      text: "The binary’s page then has the command to build with it.",
      command: "anneal pull app --fresh -o app.prof",
    },
  ];
  return (
    <Card title="Get the first profile" note="This page fills in as data arrives">
      <ol className="steps">
        {steps.map(({ title, text, command, isDone }) => (
          <li key={title}>
            <h3>
              {title} {isDone && <Badge tone="good">Done</Badge>}
            </h3>
            <p className="muted">{text}</p>
            <Command text={command} />
          </li>
        ))}
      </ol>
    </Card>
  );
}
