// The server writes times in UTC. This puts them in the reader's own zone, and names it.
const parts = { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
for (const time of document.querySelectorAll("time[datetime]")) {
  time.title = time.textContent;
  time.textContent = new Date(time.dateTime).toLocaleString(undefined, { ...parts, timeZoneName: "short" });
}
