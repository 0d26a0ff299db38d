"""What each page of a study shows. The dashboard and reports both draw from here."""
