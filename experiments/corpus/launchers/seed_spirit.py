# mypy: disable-error-code="import-not-found, import-untyped"
"""The members and topics of the Spirit forum. `run_site.py` calls `seed`."""

from typing import Any

from django.contrib.auth.models import User
from django.core.management import call_command
from spirit.category.models import Category
from spirit.comment.flag.models import CommentFlag, Flag
from spirit.comment.forms import CommentForm
from spirit.comment.models import Comment
from spirit.comment.utils import comment_posted
from spirit.topic.models import Topic
from spirit.topic.private.models import TopicPrivate

POLL = "Which day suits you?\n\n[poll name=day]\n1. Saturday\n2. Sunday\n[/poll]"

# By category and title: who wrote what.
TOPICS = {
    ("Vegetables", "Slugs are eating my lettuce"): (
        ("maria", "Half the row went in **one night**. What works?"),
        ("tom", "Copper tape around the bed, and water in the morning."),
        ("priya", "@admin had the same trouble last year."),
    ),
    ("Tomatoes", "When to pinch out side shoots"): (
        ("tom", "Mine are knee high. Is it too early?"),
        ("admin", "Start now, and do it every week."),
    ),
    ("Events", "Seed swap in March"): (("priya", POLL), ("maria", "I can bring beans and squash.")),
    ("Events", "Cheap sheds for sale"): (("tom", "Ask me about sheds, all sizes."),),
    ("Private", "Key to the tool shed"): (("maria", "Could you leave it under the pot, @admin?"),),
}


def seed(admin: Any) -> None:
    """Create three members, and topics with a poll, a mention, a reported post and a private one."""
    users = {
        name: User.objects.create_user(name, f"{name}@example.com") for name in ("maria", "tom", "priya")
    }
    users["admin"] = admin
    for user in users.values():
        user.st.is_verified = True
        user.st.save()
    vegetables = Category.objects.create(title="Vegetables", color="#2e7d32")
    Category.objects.create(title="Tomatoes", color="#c62828", parent=vegetables)
    Category.objects.create(title="Events", color="#1565c0")

    for (category, title), posts in TOPICS.items():
        author = users[posts[0][0]]
        topic = Topic.objects.create(user=author, category=Category.objects.get(title=category), title=title)
        if topic.category.is_private:
            for member in (author, admin):
                TopicPrivate.objects.create(user=member, topic=topic)
        for name, text in posts:
            form = CommentForm(user=users[name], topic=topic, data={"comment": text})
            form.full_clean()
            comment_posted(comment=form.save(), mentions=form.mentions)

    advert = Comment.objects.get(topic__title="Cheap sheds for sale")
    CommentFlag.objects.create(comment=advert)
    Flag.objects.create(user=users["maria"], comment=advert, reason=0, body="This is an advert.")
    call_command("rebuild_index", interactive=False)
