"""The words of generated apps."""

from typing import NamedTuple

FIELD_TYPES = ("title", "text", "textarea", "amount", "date", "select", "checkbox", "email")


class Subject(NamedTuple):
    """What a kind of record is about. Each list is separated by commas."""

    singular: str
    labels: str
    """One for each of `FIELD_TYPES`."""
    options: str
    titles: str


SUBJECTS = {
    "invoices": Subject(
        "invoice",
        "Customer,Reference,Terms,Amount,Due date,Status,Reminder sent,Billing email",
        "Draft,Sent,Paid",
        "Alder Foods,Brook & Sons,Café Lumière,Dune Freight,Elm Dental",
    ),
    "expenses": Subject(
        "expense",
        "Purpose,Merchant,Justification,Cost,Spent on,Category,Reimbursed,Approver email",
        "Travel,Meals,Office",
        "Taxi fare,Team lunch,Printer ink,Hotel night,Parking",
    ),
    "projects": Subject(
        "project",
        "Name,Client,Summary,Budget,Deadline,Phase,Billable,Lead email",
        "Planning,Building,Review",
        "Roof repair,New website,Office move,Brand refresh,Stock audit",
    ),
    "products": Subject(
        "product",
        "Product name,Code,Description,Price,Available from,Department,In stock,Supplier email",
        "Garden,Kitchen,Toys",
        "Oak stool,Tea kettle,Wool rug,Desk lamp,Clay pot",
    ),
    "bookings": Subject(
        "booking",
        "Guest,Room,Requests,Deposit,Arrival,Board,Confirmed,Guest email",
        "Room only,Breakfast,Full board",
        "Ana Núñez,Tom O'Neil,Mei Chen,Ravi Rao,Zoë Brandt",
    ),
    "tickets": Subject(
        "ticket",
        "Subject,Component,Details,Refund,Reported on,Priority,Resolved,Reporter email",
        "Low,Normal,Urgent",
        "Slow export,Late parcel,Wrong size,Lost badge,Noisy fan",
    ),
    "courses": Subject(
        "course",
        "Title,Teacher,Syllabus,Fee,Starts on,Level,Online,Contact email",
        "Beginner,Improver,Advanced",
        "Pottery,Spanish,First aid,Bookkeeping,Life drawing",
    ),
    "donations": Subject(
        "donation",
        "Donor,Campaign,Dedication,Gift,Received on,Method,Thanked,Donor email",
        "Cash,Cheque,Transfer",
        "Hill Trust,Ida Moss,Rotary Fund,Omar Aziz,Pine School",
    ),
    "vehicles": Subject(
        "vehicle",
        "Model,Code,Condition,Value,Next service,Fuel,Insured,Driver email",
        "Petrol,Diesel,Electric",
        "Box van,Minibus,Pickup,Estate car,Cargo bike",
    ),
    "notes": Subject(
        "note",
        "Heading,Topic,Body,Estimate,Follow up on,Notebook,Done,Share with",
        "Work,Home,Ideas",
        "Call the bank,Packing list,Gift ideas,Meeting agenda,Seed order",
    ),
}

PLACES = ("North", "South", "East", "West", "Central", "Harbour")
SENTENCES = (
    "Agreed by phone.",
    "Check the figures again before the end of the month, and tell the office.",
    "Waiting for an answer from the other side, which was promised for last week.",
    "Same as last year.",
)
NAMES = ("Ledgerly", "Back Office", "Tally", "Deskmate", "Keepr", "Front Desk")
WORDS = {
    "new": ("New {}", "Add {}", "Create {}"),
    "create": ("Save", "Create", "Add", "Submit"),
    "update": ("Save", "Update", "Save changes"),
    "edit": ("Edit", "Change", "Modify"),
    "delete": ("Delete", "Remove"),
    "copy": ("Duplicate", "Copy"),
    "created": ("was added.", "has been created.", "is saved."),
    "updated": ("was updated.", "has been saved."),
    "deleted": ("was deleted.", "has been removed."),
    "failed": (
        "Something went wrong. Please try again.",
        "That did not work.",
        "We couldn't reach the server.",
    ),
    "search": ("Search", "Find"),
    "next": ("Next", "Next page", "Older"),
    "more": ("Load more", "Show more"),
    "member": ("member", "staff", "viewer"),
}
