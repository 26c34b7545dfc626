"""What all pages share: templates, translations, and the names of paths and cookies."""

from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader, StrictUndefined
from markupsafe import Markup, escape

from app_kit.locales import Translations
from app_kit.urls import canonical_url
from mcp_oauth.authority import Authority
from mcp_oauth.pages.throttle import LoginThrottle
from mcp_oauth.resources import ProtectedResource

_HERE = Path(__file__).parent


class Site:
    """Renders the pages. A theme's template replaces ours, and can extend it as `default/NAME`."""

    def __init__(self, authority: Authority) -> None:
        config = authority.config
        self.authority = authority
        self.throttle = LoginThrottle(config, authority.rates)
        self.translations = Translations(_HERE / "locales", *filter(None, [config.locales]))
        self.origin = "/".join(canonical_url(config.issuer).split("/")[:3])
        self.is_secure = self.origin.startswith("https:")
        self.root = urlsplit(config.url("")).path  # links are paths, so no host can be forged
        self._name = config.name or config.resources[0].name
        self._templates = _templates(config.templates)

    def cookie_name(self, purpose: str) -> str:
        """On HTTPS, a name that no other host under the same domain can set."""
        return f"{'__Host-' if self.is_secure else ''}oauth_{purpose}"

    def render(self, template: str, locale: str, context: dict[str, object]) -> str:
        """A page's HTML."""

        def translate(text: str, /, **values: object) -> Markup:
            translated = escape(self.translations.gettext(locale, text))
            return translated % values if values else translated

        def describe(resource: ProtectedResource, scope: str) -> str:
            text = resource.scopes.get(scope) or scope
            if isinstance(text, str):
                return self.translations.gettext(locale, text)
            wanted = (locale, locale.partition("-")[0], self.translations.default, *text)
            return next(text[each] for each in wanted if each in text)

        return self._templates.get_template(template).render(
            context, site=self._name, root=self.root, locale=locale, _=translate, describe=describe
        )


@lru_cache(maxsize=8)  # compiling is slow, and a test suite makes many apps
def _templates(theme: Path | None) -> Environment:
    ours = FileSystemLoader(_HERE / "templates")
    theirs = FileSystemLoader([theme] if theme else [], "utf-8-sig")
    templates = Environment(
        loader=ChoiceLoader([theirs, ours, PrefixLoader({"default": ours})]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in set(theirs.list_templates()) & set(ours.list_templates()):
        try:
            templates.get_template(name)  # so that a theme's mistake stops start-up
        except UnicodeDecodeError:
            raise ValueError(f"The template {name} is not UTF-8. Save it as UTF-8") from None
    return templates
