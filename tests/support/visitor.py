"""Someone at a browser without scripts, who sends the pages' own forms."""

import html
import re


class Visitor:
    def __init__(self, site):
        self.client = site.app.test_client()

    def get(self, url):
        return self.client.get(url, follow_redirects=True)

    def form_id(self, url="/account"):
        return re.search(r'name="form_id" value="(\w+)"', self.get(url).text)[1]

    def post(self, url, **form):
        return self.client.post(url, data=form, follow_redirects=True)

    def sign_up(self, name, **form):
        return self.post("/account/signup", name=name, form_id=self.form_id(), **form)

    @property
    def heading(self):
        return re.search(r"<h1>(?:<bdi>)?(.*?)<", self.get("/account").text)[1]

    @property
    def key(self):
        return self.client.get_cookie("linkboard__browser").value


def secret_in(reply):
    return html.unescape(re.search(r'<pre id="\w+">(.*?)</pre>', reply.text)[1])
