// The detection in hand: its picture, its sound and the marks that it can take.
const audio = byId("audio");
let inHand;

function showPlayer(detection, onMark) {
  byId("player").hidden = !detection;
  if (detection !== inHand) {
    inHand = detection;
    loadSound(detection);
    if (detection) showPicture(detection);
  }
  if (!detection) return;
  const { label, score, site, recorder, position, file, startS, lengthS, mutedS, zone } = detection;
  byId("title").textContent = `${label} ${score.toFixed(2)} · ${timeText(detection)} ${zone}`;
  const span = `${startS.toFixed(1)} to ${(startS + lengthS).toFixed(1)} s`;
  const muted = mutedS ? [`${mutedS.toFixed(1)} s muted as speech`] : [];
  byId("origin").textContent = [...new Set([site, recorder, position, file, span, ...muted])].filter(Boolean).join(" · ");
  const buttons = choicesOf(detection).map(({ key, mark }) =>
    element("button", { value: mark, ariaPressed: mark === markOf(detection), onclick: () => onMark(mark) },
      element("kbd", {}, key.toUpperCase()), ` ${mark}`));
  byId("choices").replaceChildren(...buttons);
}

function loadSound(detection) {
  audio.hidden = !detection?.clip;
  byId("unplayable").hidden = true;
  if (audio.hidden) audio.removeAttribute("src");
  else audio.src = soundUrl(detection);
  audio.load();
}

async function showPicture(detection) {
  const show = (url, why, canOpen = false) => {
    if (detection !== inHand) return;
    byId("view").classList.toggle("empty", !url);
    if (url) byId("picture").src = url;
    byId("why").textContent = why;
    byId("open").hidden = !canOpen;
  };
  if (!detection.clip) return show("", "This detection has no clip to hear or mark.");
  if (detection.preview) return show(pictureUrl(detection), "");
  show("", "");
  const file = await openedFile(detection);
  if (!file) {
    return show("", "To draw this clip, the page needs permission to read its folder. The browser may say “upload”, but nothing leaves this computer.", true);
  }
  try {
    show(await drawClip(file, detection.channel), "");
  } catch {
    show("", "This browser cannot read the clip. Run aru report with more --previews.");
  }
}

function play() {
  // Stepping on cancels a play that has not begun, and a failure has its own event.
  if (inHand?.clip) audio.play().catch(() => {});
}

const togglePlay = () => (audio.paused ? play() : audio.pause());

function followSound() {
  byId("playhead").style.left = `${(100 * audio.currentTime) / audio.duration || 0}%`;
  if (!audio.paused) requestAnimationFrame(followSound);
}

function startPlayer() {
  audio.onplay = audio.onseeked = audio.onemptied = followSound;
  audio.onerror = () => (byId("unplayable").hidden = false);
  byId("picture").onclick = ({ offsetX, target }) => {
    audio.currentTime = (offsetX / target.clientWidth) * inHand.lengthS;
    play();
  };
  byId("open").onclick = () => askForFolder(async () => {
    tell((await openedFile(inHand)) ? "" : `That folder does not hold this clip. Choose one above ${clipPath(inHand)}`);
    showPicture(inHand);
  });
}
