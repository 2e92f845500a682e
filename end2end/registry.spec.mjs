import { expect, fill, follow, press, test } from './support/fixtures.mjs';

const module = {
  'queue/main.tf': `variable "name" {
  type        = string
  description = "What the queue is called."
}
variable "retry" {
  type = object({
    attempts = number
    wait     = string
  })
  default = { attempts = 3, wait = "30s" }
}
output "url" {
  value       = "queue://\${var.name}"
  description = "Where to send messages."
}
`,
  'queue/README.md':
    '# Queue\n\nA queue with **retries**. See [the limits](#limits). <img src=x>\n\n## Limits\n\n' +
    '- One region\n- No ordering\n\n| Limit | Value |\n|:--|--:|\n| Message | 256 KiB |\n\n```hcl\nretry = { attempts = 5, wait = "1m" }\n```\n',
};
const caller = 'module "queue" {\n  source  = "localterraform.com/payments/queue/aws"\n  version = "~> 1.0"\n  name = "charges"\n}\noutput "url" { value = module.queue.url }\n';

test('a module is added, used, and shows who is behind its new version', async ({ site, signIn, inspect }) => {
  site.cli(['service', 'apply', '-'], site.serviceFile);
  site.commit(caller, 'Call the queue');
  site.tag('queue/v0.1.0');
  site.commitFiles(module, 'Add the queue');
  site.tag('queue/v1.0.0');
  const page = await signIn('developer');
  const main = page.getByRole('main');

  await test.step('add it, with a slip in its name', async () => {
    await page.goto('/modules');
    await follow(page, 'Add a module');
    const typed = { Name: 'queue', System: 'AWS', Repository: site.repository, Folder: 'queue', 'Tag prefix': 'queue/' };
    for (const [label, text] of Object.entries(typed)) await fill(page, label, text);
    await press(page, 'Add and publish');
    await expect(page.getByRole('alert')).toContainText('lower-case letters');
    await inspect(page);
    await fill(page, 'System', 'aws');
    await press(page, 'Add and publish');
    await expect(main).toContainText('Published 1.0.0');
    await expect(main).toContainText('<img src=x>');
  });

  await test.step('use it, and publish another version', async () => {
    site.cli(['workspace', 'create', 'charges', '--service', 'payments', '--repo', site.repository, '--on-push', 'nothing']);
    site.cli(['apply', 'charges', '--yes']);
    site.tag('queue/v1.1.0');
    await press(page, 'Look for new tags');
    await expect(page.getByRole('row', { name: 'charges' })).toContainText('behind the latest');
    await page.getByLabel('Version', { exact: true }).selectOption('1.0.0');
    await press(page, 'Show');
    await expect(main).toContainText('The latest is 1.1.0');
    await inspect(page);
  });

  await test.step('find it in the list, beside the providers', async () => {
    await follow(page, 'Modules');
    await expect(page.getByRole('row', { name: 'payments/queue/aws' })).toContainText('1 workspace');
    await inspect(page);
    await follow(page, 'Providers');
    await expect(main).toContainText('hashicorp/null');
    await inspect(page);
  });
});
