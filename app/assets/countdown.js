// Keeps countdowns moving by the server's clock, and asks the server what happened at zero.

const MINUTE = 60_000;
const skew = Number(document.documentElement.dataset.now) - Date.now();

/** @param {number} left */
function words(left) {
  const seconds = Math.floor(left / 1000);
  const [days, hours, minutes] = [seconds / 86400, (seconds % 86400) / 3600, (seconds % 3600) / 60].map(Math.floor);
  /** @type {(large: string, rest: number, unit: string) => string} */
  const pair = (large, rest, unit) => (rest ? `${large} ${rest} ${unit}` : large);
  if (days) return pair(days === 1 ? "1 day" : `${days} days`, hours, "h");
  if (hours) return pair(`${hours} h`, minutes, "min");
  if (minutes) return pair(`${minutes} min`, left < 5 * MINUTE ? seconds % 60 : 0, "s");
  return `${seconds} s`;
}

for (const countdown of document.querySelectorAll(".countdown")) {
  const label = countdown.querySelector(".countdown-left");
  const water = countdown.querySelector("progress");
  if (!label || !water) continue;
  const remaining = () => Math.max(0, Number(countdown.getAttribute("data-ends")) - Date.now() - skew);
  // One that arrived at zero must not reload the page again and again.
  if (remaining() === 0) continue;
  const timer = setInterval(() => {
    const left = remaining();
    label.textContent = left ? `${words(left)} left` : "Time is up";
    water.value = left;
    countdown.classList.toggle("low", left < 5 * MINUTE);
    if (left === 0) {
      clearInterval(timer);
      document.dispatchEvent(new Event("lockhouse:stale"));
    }
  }, 1000);
}
