"""Pages can be read: in both themes, on a small laptop and on a phone."""

from playwright.sync_api import expect

import gibcore
from tests.app.driver import go, settle

# Each piece of text whose contrast with what lies behind it is under WCAG's 4.5:1.
FAINT_TEXT = """() => {
    const rgba = colour => [...colour.match(/[\\d.]+/g).map(Number), 1].slice(0, 4);
    const over = (below, ink, alpha) => below.map((value, i) => value + alpha * (ink[i] - value));
    const light = c => [0.2126, 0.7152, 0.0722].reduce(
        (sum, w, i) => sum + w * (c[i] <= 10 ? c[i] / 3294.6 : ((c[i] / 255 + 0.055) / 1.055) ** 2.4), 0.05);
    const hasText = e => [...e.childNodes].some(node => node.nodeType === 3 && node.data.trim());
    const exempt = 'canvas, :disabled, [aria-disabled=true], [data-disabled], style, script';
    return [...document.querySelectorAll('.stApp *')].flatMap(element => {
        if (!hasText(element) || element.closest(exempt)) return [];
        if (!element.checkVisibility({opacityProperty: true, visibilityProperty: true})) return [];
        const styles = [];
        for (let e = element; e; e = e.parentElement) styles.push(getComputedStyle(e));
        const behind = styles.map(style => rgba(style.backgroundColor))
            .reduceRight((below, colour) => over(below, colour, colour[3]), [255, 255, 255]);
        const own = styles[0], filled = element instanceof SVGElement && own.fill.startsWith('rgb');
        const ink = rgba(filled ? own.fill : own.color);
        const alpha = styles.reduce((product, style) => product * style.opacity, ink[3]);
        const ratio = light(behind) / light(over(behind, ink, alpha));
        const contrast = Math.max(ratio, 1 / ratio);
        return contrast < 4.5 ? [`${element.textContent.slice(0, 40)}: ${contrast.toFixed(2)}`] : [];
    });
}"""


def test_text_is_legible_in_both_themes_and_the_picture_is_above_the_fold(visit):
    gibcore.train("demo", "vote")
    gibcore.train("demo", epochs=20)  # enough to need no warning above the picture
    page, faint = visit(""), {}
    for title in ("Home", "Train", "Compare", "Export", "Results", "Edges"):
        if title != "Home":
            go(page, title)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            expect(page.locator(".stApp")).to_have_css("color-scheme", scheme)
            settle(page)
            faint[title, scheme] = page.evaluate(FAINT_TEXT)
    assert {place: texts for place, texts in faint.items() if texts} == {}
    for width in (1366, 900):
        page.set_viewport_size({"width": width, "height": 768})
        settle(page)
        box = page.locator(".st-key-network figure > svg").bounding_box()
        assert box["width"] > 500 and box["y"] + box["height"] < 800


def test_on_a_phone_a_recent_runs_scores_are_nearest_to_its_own_name(page, visit):
    for name in ("first run", "second run"):
        gibcore.train("demo", "vote", name=name)
    page.set_viewport_size({"width": 390, "height": 800})
    visit("")
    own, scores, other = (
        page.get_by_text(text).first.bounding_box() for text in ("second run", "Test:", "first run")
    )
    assert 0 <= scores["y"] - own["y"] < 0.8 * (other["y"] - scores["y"])
